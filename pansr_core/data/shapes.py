"""Paints polygons and run-length masks into panoptic labels. What none covers stays void."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from pansr_core.data.class_names import sounds_like_water
from pansr_core.data.entry import Shape, Size, View
from pansr_core.errors import require
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import Labels, Segment, Window, lars_segment

# Water with this much of it inside another region is a lake in it, and no careless overlap.
_LEAST_ENCLOSED_SHARE = 0.9


class _Region(NamedTuple):
    shape: Shape
    window: Window
    mask: np.ndarray  # bool, of the window
    area_px: int


def coco_masks() -> Any:
    return require("pycocotools.mask", "reading and writing outlines")


def paint_shapes(shapes: tuple[Shape, ...], view: View, classes: tuple[Category, ...]) -> Labels:
    """Things lie over stuff, and small regions over large ones. Water yields to other stuff.

    An object that has only a box, and a region of no class, make the stuff under them void.
    """
    by_id = {category.id: category for category in classes}
    regions = sorted((_region(shape, view) for shape in shapes), key=lambda r: -r.area_px)
    stuff = []
    unknown = []
    things = []
    for region in regions:
        category = by_id.get(region.shape.category_id)
        if category is None or (category.is_thing and not region.shape.is_outlined):
            unknown.append(region)
        elif category.is_thing:
            things.append(region)
        elif region.shape.is_outlined:
            stuff.append(region)

    width, height = view.size
    indices = np.zeros((height, width), np.uint16)
    stuff_ids = sorted({region.shape.category_id for region in stuff})
    segments: list[Segment] = [lars_segment(id) for id in stuff_ids]
    for region in stuff:
        category = by_id[region.shape.category_id]
        number = stuff_ids.index(category.id) + 1
        canvas = indices[region.window]
        mask = region.mask
        if sounds_like_water(category.name):
            is_taken = mask & (canvas > 0) & (canvas != number)
            if np.count_nonzero(is_taken) < _LEAST_ENCLOSED_SHARE * region.area_px:
                mask = mask & ~is_taken
        canvas[mask] = number
    for region in unknown:
        indices[region.window][region.mask] = 0
    for instance, region in enumerate(things, 1):
        segment = lars_segment(region.shape.category_id, instance)
        segments.append(segment._replace(is_crowd=region.shape.is_crowd))
        indices[region.window][region.mask] = len(segments)
    return Labels(indices, tuple(segments))


def shape_box(shape: Shape) -> np.ndarray:
    """(left, top, right, bottom) on the canvas."""
    if shape.polygons:
        points = np.concatenate(shape.polygons)
        return np.concatenate([points.min(0), points.max(0)])
    if shape.run_lengths:
        left, top, width, height = coco_masks().toBbox(_compressed(shape.run_lengths))
        return np.array([left, top, left + width, top + height])
    return np.array(shape.box_xyxy)


def _region(shape: Shape, view: View) -> _Region:
    scale = np.divide(view.size, view.canvas)
    box = shape_box(shape).reshape(2, 2) * scale
    left, top = np.clip(np.floor(box[0]), 0, view.size).astype(int).tolist()
    right, bottom = np.clip(np.ceil(box[1]), (left, top), view.size).astype(int).tolist()
    window = (slice(top, bottom), slice(left, right))
    if left == right or top == bottom or not shape.is_outlined:
        mask = np.ones((bottom - top, right - left), bool)
    elif shape.run_lengths:
        mask = _decoded(shape.run_lengths, view.size)[window] > 0
    else:
        polygons = [(points * scale - (left, top)).ravel().tolist() for points in shape.polygons]
        parts = coco_masks().frPyObjects(polygons, bottom - top, right - left)
        mask = coco_masks().decode(coco_masks().merge(parts)) > 0
    return _Region(shape, window, mask, int(np.count_nonzero(mask)))


def _compressed(run_lengths: dict[str, Any]) -> dict[str, Any]:
    if isinstance(run_lengths["counts"], list):
        return coco_masks().frPyObjects(run_lengths, *run_lengths["size"])
    return run_lengths


def _decoded(run_lengths: dict[str, Any], size: Size) -> np.ndarray:
    mask = coco_masks().decode(_compressed(run_lengths))
    if mask.shape[::-1] == size:
        return mask
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
