"""Pictures, folders of pictures and videos, as one stream of named frames."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pansr_core.data.video import SUFFIXES as VIDEO_SUFFIXES
from pansr_core.data.video import read_video
from pansr_core.errors import BadImageError, PansrError
from pansr_core.support.files import natural_order
from pansr_core.support.pictures import picture_suffixes, read_picture
from pansr_core.support.progress import console

_MOST_NAMED = 20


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
        found = _footage_in(path) if path.is_dir() else [path]
        if not found:
            raise PansrError(f"{path} holds no pictures or videos (subfolders are not searched)")
        files += found
    return files


def count_frames(files: list[Path]) -> int | None:
    """Unknown with a video, whose header cannot be trusted."""
    return None if any(map(_is_video, files)) else len(files)


def read_footage(files: list[Path]) -> Iterator[NamedFrame | BadImageError]:
    """An unreadable file or frame yields its error, and the stream goes on."""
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
                for number, rgb in enumerate(read_video(path)):
                    if rgb is None:
                        yield BadImageError(f"{path}: frame {number} is damaged")
                    else:
                        yield NamedFrame(unique(f"{stem}_{number:05d}"), path, rgb)
            else:
                yield NamedFrame(unique(path.stem), path, read_picture(path))
        except BadImageError as error:
            yield error


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _footage_in(folder: Path) -> list[Path]:
    """Names the files that it passes over, hidden ones apart."""
    entries = sorted(folder.iterdir(), key=natural_order)
    files = [path for path in entries if not path.name.startswith(".") and not path.is_dir()]
    suffixes = picture_suffixes() | VIDEO_SUFFIXES
    if others := [path.name for path in files if path.suffix.lower() not in suffixes]:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        named = ", ".join(others[:_MOST_NAMED]) + more
        console.print(f"skipped in {folder}, as neither pictures nor videos: {named}")
    return [path for path in files if path.suffix.lower() in suffixes]
