"""What can be checked of a labelled picture from the files' headers alone, which is quick."""

from pathlib import Path

import numpy as np

from pansr_core.data.alignment import possible_views
from pansr_core.data.entry import Entry, Size, View
from pansr_core.data.shapes import shape_box
from pansr_core.errors import BadImageError
from pansr_core.support.pictures import opened_picture

_MOST_OVERHANG = 0.25  # of the picture, by which a shape may stick out


def checked_entry(entry: Entry, needs_picture: bool) -> Entry:
    """With its views, and with its problems added."""
    problems = list(entry.problems)
    canvas = _canvas(entry, problems)
    views: tuple[View, ...] = ()
    can_do_without = not (needs_picture or entry.is_stretched or entry.picture.is_file())
    if entry.shapes and canvas and can_do_without:
        views = (View(False, canvas, canvas),)
    elif (needs_picture or entry.shapes) and (size := _size(entry.picture, problems)):
        views = possible_views(entry, canvas)
        if canvas and not views:
            verb = "labels it as" if entry.shapes else "is"
            problems.append(
                f"{entry.picture} is {_text(size)}, but {entry.mask} {verb} {_text(canvas)}"
            )
    if views and entry.shapes:
        fitting = tuple(view for view in views if _holds_shapes(entry, view.canvas))
        if not fitting:
            problems.append(f"{entry.mask} has a shape that lies outside {entry.picture.name}")
        views = fitting
    return entry._replace(views=views, problems=tuple(problems))


def _canvas(entry: Entry, problems: list[str]) -> Size | None:
    if not entry.shapes:
        return None if entry.problems and not entry.segments else _size(entry.mask, problems)
    sizes = {tuple(s.run_lengths["size"][::-1]) for s in entry.shapes if s.run_lengths}
    if len(sizes) > 1:
        problems.append(f"{entry.mask} has masks of several sizes for {entry.picture.name}")
    return min(sizes, default=entry.canvas)


def _holds_shapes(entry: Entry, canvas: Size) -> bool:
    corners = np.array([shape_box(shape) for shape in entry.shapes]).reshape(-1, 2) / canvas
    return bool(np.all((corners >= -_MOST_OVERHANG) & (corners <= 1 + _MOST_OVERHANG)))


def _size(path: Path, problems: list[str]) -> Size | None:
    try:
        with opened_picture(path) as picture:
            return picture.size
    except BadImageError as error:
        problems.append(str(error) if path.exists() else f"{path} is missing")
        return None


def _text(size: Size) -> str:
    return "{}x{}".format(*size)
