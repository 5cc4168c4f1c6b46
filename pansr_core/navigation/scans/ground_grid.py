"""A small class image with one point on the water for each pixel, for Nav2's semantic layer."""

import cv2
import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.structures.classes import VOID_CLASS
from pansr_core.structures.segmentation import Segmentation

_MOST_CELLS = 240  # along the longer side


def ground_grid(
    segmentation: Segmentation, water: int, field: FieldOfView, view: CameraPose
) -> tuple[np.ndarray, np.ndarray]:
    """Class ids [h, w], and level-frame points [h, w, 3] that are NaN out of range or view.

    A cell is water only if all its pixels are, and a thing wins over everything else.
    """
    by_rank = [
        water,
        VOID_CLASS,
        *(c.id for c in sorted(segmentation.classes, key=lambda c: c.is_thing) if c.id != water),
    ]
    rank_of = np.ones(256, np.uint8)
    rank_of[by_rank] = np.arange(len(by_rank))
    ranks = cv2.LUT(segmentation.semantic, rank_of) * field.is_visible
    step = -(-max(ranks.shape) // _MOST_CELLS)
    cell = np.ones((step, step), np.uint8)
    ranks, is_seen = (
        cv2.dilate(a, cell, anchor=(0, 0))[::step, ::step]
        for a in (ranks, field.is_visible.view(np.uint8))
    )

    rows, columns = (
        np.minimum(v * step + (step - 1) / 2, side - 1).ravel()
        for v, side in zip(np.indices(ranks.shape), field.lens.size, strict=True)
    )
    bearings, depressions = view.angles(field.lens.rays(columns, rows))
    # Obstacles are put at the near end of their error interval, as in the scan.
    nearest = view.nearest_range_m(depressions + view.pixel_rad * step / 2)
    ranges = np.where(ranks.ravel() == 0, view.range_m(depressions), nearest)
    ranges[(ranges > view.usable_range_m) | (is_seen.ravel() == 0)] = np.nan
    points = np.stack([ranges * np.cos(bearings), ranges * np.sin(bearings), 0 * ranges], axis=1)
    return np.array(by_rank, np.uint8)[ranks.astype(int)], points.astype(np.float32).reshape(
        *ranks.shape, 3
    )
