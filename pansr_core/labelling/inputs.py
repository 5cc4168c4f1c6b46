"""Bags, videos and pictures as one stream of frames, the same each time that it is read."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pansr_core.bags.frames import Selection, read_frames
from pansr_core.bags.reader import open_bag, storage_files
from pansr_core.bags.topics import Topics, choose_topics
from pansr_core.data.footage import count_frames, find_footage, read_footage
from pansr_core.errors import BadImageError


class InputFrame(NamedTuple):
    name: str
    source: Path
    is_still: bool  # a file of its own, and no part of a recording
    rgb: np.ndarray  # [H, W, 3] uint8


class Inputs:
    def __init__(self, paths: list[Path], image_topic: str | None = None) -> None:
        self.image_topic = image_topic
        self._sources: list[Path] = []  # bags, videos and pictures
        self._bags: set[Path] = set()
        for path in paths:
            if storage_files(path):
                self._sources.append(path)
                self._bags.add(path)
            else:
                self._sources += find_footage([path])

    def files(self) -> list[Path]:
        return [
            file
            for source in self._sources
            for file in (storage_files(source) if source in self._bags else [source])
        ]

    def count(self) -> int | None:
        """Unknown until a bag or a video has been read."""
        return None if self._bags else count_frames(self._sources)

    def frames(self, on_loss: Callable[[str], None] = lambda _: None) -> Iterator[InputFrame]:
        """`on_loss` is told of what could not be read."""
        for is_bag, group in itertools.groupby(self._sources, self._bags.__contains__):
            if is_bag:
                for path in group:
                    yield from self._bag_frames(path, on_loss)
                continue
            for frame in read_footage(list(group)):
                if isinstance(frame, BadImageError):
                    on_loss(str(frame))
                else:
                    is_still = count_frames([frame.source]) is not None
                    yield InputFrame(frame.name, frame.source, is_still, frame.rgb)

    def _bag_frames(self, path: Path, on_loss: Callable[[str], None]) -> Iterator[InputFrame]:
        only_pictures = Topics(**dict.fromkeys(Topics._fields, "none"))
        stem = path.resolve().stem
        with open_bag(path) as bag:
            topics = choose_topics(bag.kinds, only_pictures._replace(image=self.image_topic))
            for number, frame in enumerate(read_frames(bag, topics, Selection())):
                if frame.rgb is None:
                    on_loss(f"{path}, frame {number}: {frame.problem}")
                else:
                    yield InputFrame(f"{stem}_{number:05d}", path, False, frame.rgb)
            for loss in bag.losses:
                on_loss(f"{path}: {loss}")
