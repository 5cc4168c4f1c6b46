"""Whether labels fit their picture, and which way up they do where it has an EXIF rotation."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from pansr_core.data.entry import Entry, Size, View
from pansr_core.support.pictures import opened_picture

_SIDE = 192  # of the square to which both are shrunk
# Another view than the likeliest must fit this many times better to be chosen.
_LEAST_ADVANTAGE = 1.4
_QUARTER_TURNS = (5, 6, 7, 8)


def possible_views(entry: Entry, canvas: Size | None) -> tuple[View, ...]:
    """From the picture's header alone. None fits if the labels' `canvas` has another size."""
    with opened_picture(entry.picture) as picture:
        stored = picture.size
        orientation = _orientation(picture)
    as_stored = View(False, stored, canvas or stored)
    if orientation == 1:
        return (as_stored,) if entry.is_stretched or as_stored.canvas == stored else ()
    upright = stored[::-1] if orientation in _QUARTER_TURNS else stored
    # Labelling tools show a photograph upright.
    as_upright = View(True, upright, canvas or upright)
    if entry.is_stretched or canvas is None:
        return as_upright, as_stored
    views = tuple(view for view in (as_upright, as_stored) if view.size == canvas)
    if views == (as_stored,) and entry.shapes and not any(s.run_lengths for s in entry.shapes):
        # The file may only have the size wrong, with or without scaling its polygons to it.
        return as_stored, as_upright, View(True, upright, upright)
    return views


def _orientation(picture: Image.Image) -> int:
    # Pillow turns a TIFF by itself, and would decode a whole PNG in search of the tag.
    if picture.format == "TIFF" or (picture.format == "PNG" and "exif" not in picture.info):
        return 1
    orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def best_view(entry: Entry, paint: Callable[[View], np.ndarray]) -> View:
    """`paint` gives the labels' [H, W] indices under a view, at any size."""
    fits = []
    for view in entry.views:
        indices = paint(view._replace(size=(_SIDE, _SIDE)))
        fits.append(edge_fit(entry.picture, view.is_upright, indices) or 0)
    best = int(np.argmax(fits))
    return entry.views[best if fits[best] > _LEAST_ADVANTAGE * fits[0] else 0]


def edge_fit(path: Path, is_upright: bool, indices: np.ndarray) -> float | None:
    """The picture's contrast along the labels' borders, over that a little way off them.

    It is about 1 for the labels of another picture, and None if there is no border to judge by.
    """
    with opened_picture(path) as picture:
        picture.draft("RGB", (_SIDE, _SIDE))  # a JPEG then decodes several times faster
        shown = ImageOps.exif_transpose(picture) if is_upright else picture
        small = shown.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BOX)
    square = np.ones((3, 3), np.uint8)
    contrast = cv2.morphologyEx(np.asarray(small), cv2.MORPH_GRADIENT, square).max(2)
    indices = cv2.resize(indices, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    is_border = cv2.morphologyEx(indices, cv2.MORPH_GRADIENT, square) > 0
    is_near = cv2.dilate(is_border.view(np.uint8), square, iterations=8) > 0
    is_beside = is_near & ~is_border
    if not is_border.any() or not is_beside.any():
        return None
    return float((contrast[is_border].mean() + 1) / (contrast[is_beside].mean() + 1))
