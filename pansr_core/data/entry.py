"""What the reader of any label format gives: classes, and one entry for each picture."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from pansr_core.structures.labels import Segment

Size = tuple[int, int]  # width, height

# Label Studio puts eight hexadecimal digits before the name of a file that it stores.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")


class DeclaredClass(NamedTuple):
    """A class as its file states it."""

    id: int
    name: str
    is_thing: bool | None = None  # None where the format cannot say


class Shape(NamedTuple):
    """One drawn region. With neither polygons nor a run-length mask, it is only a box."""

    category_id: int
    polygons: tuple[np.ndarray, ...] = ()  # each [N, (x, y)] on the entry's canvas
    run_lengths: dict[str, Any] | None = None  # COCO's RLE
    box_xyxy: tuple[float, ...] | None = None  # on the entry's canvas
    is_crowd: bool = False

    @property
    def is_outlined(self) -> bool:
        return bool(self.polygons or self.run_lengths)


class View(NamedTuple):
    """One way in which a picture may have been shown to whoever labelled it."""

    is_upright: bool  # turned as its EXIF tag says
    size: Size  # as shown
    canvas: Size  # the extent of the labels' coordinates


class Entry(NamedTuple):
    name: str  # unique in its split; a prediction's file has it as its stem
    picture: Path
    mask: Path  # the file that holds its labels
    segments: tuple[Segment, ...] = ()  # where the mask alone does not say
    shapes: tuple[Shape, ...] = ()  # in place of a label image
    canvas: Size | None = None  # of the shapes; None is the picture's own size
    is_stretched: bool = False  # whether the canvas is to be fitted to a picture of any size
    views: tuple[View, ...] = ()  # the likeliest first
    problems: tuple[str, ...] = ()


class Annotations(NamedTuple):
    classes: tuple[DeclaredClass, ...]
    entries: list[Entry]
    # False where the tool numbers the classes, so that the ids mean nothing to the user.
    has_own_ids: bool = False
    notes: tuple[str, ...] = ()
    is_cityscapes: bool = False  # whose masks need no list of segments


def entry_names(files: list[PurePosixPath]) -> list[str]:
    """Each picture's stem, or its whole path where stems repeat."""
    stems = Counter(file.stem for file in files)
    return [
        file.stem if stems[file.stem] == 1 else "_".join(file.parts).strip("/_") for file in files
    ]


def without_upload_prefix(name: str) -> str:
    return _UPLOAD_PREFIX.sub("", name)


def some_of(names: list[str], most: int = 3) -> str:
    """For a message: `a, b, c and 4 more`."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
