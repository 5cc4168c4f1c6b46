"""A small grid of pixels from each buoy and from round it, the same for a buoy of any size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, VOID_SEGMENT
from pansr_core.structures.segmentation import Obstacle

_SIDE = 16  # samples across the box
_MARGIN = 3  # samples on each side of it
# From -1 to 1 across the box.
_STEPS = (np.arange(-_MARGIN, _SIDE + _MARGIN, dtype=np.float32) + 0.5) * (2 / _SIDE) - 1
_ACROSS, _DOWN = np.meshgrid(_STEPS, _STEPS)
_RING = np.flatnonzero(np.maximum(np.abs(_ACROSS), np.abs(_DOWN)) > 1)[::3]
_BESIDE = np.flatnonzero((np.abs(_ACROSS) > 1.25) & (np.abs(_DOWN) < 1))
_ELLIPSE = _ACROSS**2 + _DOWN**2 < 0.8


class Samples(NamedTuple):
    rgb: np.ndarray  # [3, N, S] float32, from 0 to 255
    weights: np.ndarray  # [N, S]: how surely each is the buoy's own paint; each row sums to 1
    areas: np.ndarray  # [N, S]: the same, but even over its whole mask or ellipse
    surroundings: np.ndarray  # [3, N]: the usual colour round each buoy
    neighbours: np.ndarray  # [3, N]: the strongest colour beside it
    widths_px: np.ndarray  # [N]


def sample_buoys(
    rgb: np.ndarray, panoptic: np.ndarray, buoys: Sequence[Obstacle], down_xy: tuple[float, float]
) -> Samples:
    """`down_xy` is the direction of gravity in the picture. A buoy without a mask is an ellipse."""
    (height, width) = panoptic.shape
    count = len(buoys)
    boxes_xyxy = np.array([buoy.box_xyxy for buoy in buoys], np.float32)
    centres = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2
    half_sizes = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / 2
    places = (centres[..., None] + half_sizes[..., None] * _STEPS).astype(np.intp)
    columns = places[:, 0, None, :].clip(0, width - 1)
    rows = places[:, 1, :, None].clip(0, height - 1)
    pixels = rgb[rows, columns].reshape(count, -1, 3).transpose(2, 0, 1).astype(np.float32, "C")
    labels = panoptic[rows, columns]

    segment_ids = np.array([buoy.segment_id for buoy in buoys])[:, None, None]
    is_own = labels == segment_ids
    is_thing = (labels >= FIRST_OBSTACLE_SEGMENT) & (labels != VOID_SEGMENT)
    has_mask = (segment_ids > 0) & is_own.any((1, 2), keepdims=True)
    # What hides a buoy without a mask must not lend it its colour.
    is_covered = np.where(has_mask, is_own, _ELLIPSE)
    is_own = np.where(has_mask, is_own, _ELLIPSE & ~is_thing)

    weights = _interior(is_own) * _above_reflection(down_xy)
    # The median, as a neighbour or a reflection may fill much of the ring.
    ring = np.sort(pixels[:, :, _RING], axis=2)
    surroundings = ring[:, :, len(_RING) // 2]
    areas = normalised(is_covered.reshape(count, -1).astype(np.float32))
    beside = pixels[:, :, _BESIDE]
    strongest = (beside.max(0) - beside.min(0)).argmax(1)
    neighbours = beside[:, np.arange(count), strongest]
    weights = normalised(weights.reshape(count, -1))
    return Samples(pixels, weights, areas, surroundings, neighbours, 2 * half_sizes[:, 0])


def normalised(weights: np.ndarray) -> np.ndarray:
    """Each row sums to 1, or stays zero."""
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-9)


def _interior(is_own: np.ndarray) -> np.ndarray:
    """A mask's edge is mixed with the background, so it counts for little."""
    weights = is_own.astype(np.float32)
    for step in (1, 2):
        is_inner = is_own[:, step:-step, step:-step].copy()
        is_inner &= is_own[:, : -2 * step, step:-step] & is_own[:, 2 * step :, step:-step]
        is_inner &= is_own[:, step:-step, : -2 * step] & is_own[:, step:-step, 2 * step :]
        weights[:, step:-step, step:-step][is_inner] += 2
    return weights


def _above_reflection(down_xy: tuple[float, float]) -> np.ndarray:
    """Fades out over the box's lowest third, which holds weed and any reflection in the mask."""
    length = max(float(np.hypot(*down_xy)), 1e-6)
    lowness = _ACROSS * float(down_xy[0] / length) + _DOWN * float(down_xy[1] / length)
    return np.clip((0.85 - lowness) * 2, 0.02, 1)
