"""Pictures, folders of pictures and videos, as one stream of named frames."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.errors import BadImageError, PansrError
from pansr_core.support.files import natural_order
from pansr_core.support.pictures import read_picture

_PICTURES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
_VIDEOS = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".mts", ".ts"}


class NamedFrame(NamedTuple):
    name: str  # unique in its stream, and fit for a file
    source: Path
    rgb: np.ndarray


def find_footage(inputs: list[Path]) -> list[Path]:
    """A folder gives its pictures and videos, in the order of their names and numbers."""
    files = []
    for path in inputs:
        if not path.exists():
            raise PansrError(f"{path} does not exist")
        found = (
            sorted(filter(_is_footage, path.iterdir()), key=natural_order)
            if path.is_dir()
            else [path]
        )
        if not found:
            raise PansrError(f"{path} holds no pictures or videos (subfolders are not searched)")
        files += found
    return files


def count_frames(files: list[Path]) -> int | None:
    """Unknown with a video, whose header cannot be trusted."""
    return None if any(map(_is_video, files)) else len(files)


def read_footage(files: list[Path]) -> Iterator[NamedFrame | BadImageError]:
    """An unreadable file yields its error, and the stream goes on."""
    taken: set[str] = set()

    def unique(stem: str) -> str:
        candidates = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        name = next(name for name in candidates if name.casefold() not in taken)
        taken.add(name.casefold())
        return name

    for path in files:
        try:
            if _is_video(path):
                stem = unique(path.stem)
                for number, rgb in enumerate(_video_frames(path)):
                    yield NamedFrame(unique(f"{stem}_{number:05d}"), path, rgb)
            else:
                yield NamedFrame(unique(path.stem), path, read_picture(path))
        except BadImageError as error:
            yield error


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS


def _is_footage(path: Path) -> bool:
    return path.suffix.lower() in _PICTURES | _VIDEOS and not path.name.startswith(".")


def _video_frames(path: Path) -> Iterator[np.ndarray]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # our own message says it better
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        is_read, bgr = video.read()
        if not is_read:
            raise BadImageError(f"{path}: not a readable video")
        while is_read:
            yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
            is_read, bgr = video.read()
    finally:
        video.release()
