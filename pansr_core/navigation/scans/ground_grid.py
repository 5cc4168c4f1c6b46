"""A small class image with one point on the water for each pixel, for Nav2's semantic layer."""

import math

import cv2
import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.structures.classes import VOID_CLASS
from pansr_core.structures.segmentation import Segmentation

_MOST_CELLS = 240  # along the longer side
_WATER_RANK = 0
_VOID_RANK = 1


def ground_grid(
    segmentation: Segmentation,
    water: int,
    field: FieldOfView,
    view: CameraPose,
    is_unknown: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Class ids [h, w], and level-frame points [h, w, 3] that are NaN out of range or view.

    A cell is water only if all its pixels are, and a thing wins over everything else. Water is
    void where `is_unknown` is true, which is a mask of any size over the whole picture.
    """
    height, width = field.lens.size
    things_last = sorted(segmentation.classes, key=lambda category: category.is_thing)
    others = [category.id for category in things_last if category.id != water]
    class_by_rank = np.array([water, VOID_CLASS, *others], np.uint8)
    rank_by_class = np.full(256, _VOID_RANK, np.uint8)
    rank_by_class[class_by_rank] = np.arange(len(class_by_rank))

    ranks: np.ndarray = cv2.LUT(segmentation.semantic, rank_by_class)
    if is_unknown is not None:
        least = np.where(is_unknown, _VOID_RANK, _WATER_RANK).astype(np.uint8)
        ranks = cv2.max(ranks, cv2.resize(least, (width, height), interpolation=cv2.INTER_NEAREST))
    visible = field.is_visible.view(np.uint8)
    cell_px = math.ceil(max(height, width) / _MOST_CELLS)
    ranks = _cell_maxima(cv2.copyTo(ranks, visible), cell_px)
    is_seen = _cell_maxima(visible, cell_px).ravel() > 0

    rows, columns = np.indices(ranks.shape).reshape(2, -1) * cell_px + (cell_px - 1) / 2
    rays = field.lens.rays(np.minimum(columns, width - 1), np.minimum(rows, height - 1))
    bearings_rad, depressions_rad = view.angles(rays)
    # Obstacles are put at the near end of their error interval, as in the scan.
    nearest_m = view.nearest_range_m(depressions_rad + view.pixel_rad * cell_px / 2)
    ranges_m = np.where(ranks.ravel() == _WATER_RANK, view.range_m(depressions_rad), nearest_m)
    ranges_m[(ranges_m > view.usable_range_m) | ~is_seen] = np.nan
    directions = [np.cos(bearings_rad), np.sin(bearings_rad), np.zeros_like(bearings_rad)]
    points_m = ranges_m[:, None] * np.stack(directions, axis=1)
    return class_by_rank[ranks], points_m.astype(np.float32).reshape(*ranks.shape, 3)


def _cell_maxima(values: np.ndarray, cell_px: int) -> np.ndarray:
    cell = np.ones((cell_px, cell_px), np.uint8)
    return cv2.dilate(values, cell, anchor=(0, 0))[::cell_px, ::cell_px]
