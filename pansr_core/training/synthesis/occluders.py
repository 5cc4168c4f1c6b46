"""Quays, pontoons, piles and walls, so that a smooth surface low in a picture is not just water."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.structures.classes import VOID_CLASS
from pansr_core.structures.labels import LabelledFrame, Labels, Segment
from pansr_core.training.synthesis.painting import blend, far_edge_row, lowest_rows
from pansr_core.training.synthesis.reflections import reflect
from pansr_core.training.synthesis.surfaces import random_surface


def add_occluder(
    frame: LabelledFrame,
    water_id: int,
    obstacle_id: int | None,
    dry_pictures: list[np.ndarray],
    random: Generator,
) -> LabelledFrame:
    """Labelled as class `obstacle_id`; without one as a crowd, which only says "not water"."""
    is_water = frame.labels.category_ids() == water_id
    height, width = is_water.shape
    horizon = min(far_edge_row(is_water) / height, 0.85)
    outline = _OUTLINES[random.choice(len(_OUTLINES), p=_OUTLINE_SHARES)]
    coverage = np.zeros((height, width), np.uint8)
    for polygon in outline(horizon, random):
        corners_px = (np.array(polygon) * (width, height)).astype(np.int32)
        cv2.fillPoly(coverage, [corners_px], (255,), cv2.LINE_AA)
    if random.random() < 0.5:
        coverage = cv2.flip(coverage, 1)
    is_covered = coverage > 127

    waterline_rows = lowest_rows(is_covered)
    surface = random_surface(is_covered.shape, waterline_rows, dry_pictures, random)
    rgb = blend(frame.rgb, surface, coverage / np.float32(255))
    if random.random() < 0.7:
        rgb = reflect(rgb, is_covered, waterline_rows, is_water & ~is_covered, random)
    return LabelledFrame(rgb, _relabelled(frame.labels, is_covered, obstacle_id))


def _relabelled(labels: Labels, is_covered: np.ndarray, obstacle_id: int | None) -> Labels:
    """A stuff class has one segment in a picture, so the occluder joins the one that is there."""
    segments = labels.segments
    kinds = [(segment.category_id, segment.is_crowd) for segment in segments]
    kind = (VOID_CLASS, True) if obstacle_id is None else (obstacle_id, False)
    if kind not in kinds:
        kinds.append(kind)
        segments += (Segment(0, *kind),)
    indices = labels.indices.copy()
    indices[is_covered] = kinds.index(kind) + 1
    return Labels(indices, segments)


# Corners are (x, y) as fractions of the picture, and so is the row of the `horizon`.
Polygon = list[tuple[float, float]]


def _quay(horizon: float, random: Generator) -> list[Polygon]:
    """Stands in the water, and recedes from the left edge."""
    near_foot = horizon + random.uniform(0.15, 1.3) * (1 - horizon)
    near_top = near_foot - random.uniform(0.12, 1.1)
    far_x = 1 if random.random() < 0.55 else random.uniform(0.25, 0.9)
    shrinking = random.uniform(0.15, 1)
    far_foot = horizon + (near_foot - horizon) * shrinking
    far_top = horizon + (near_top - horizon) * shrinking
    return [[(0, near_top), (far_x, far_top), (far_x, far_foot), (0, near_foot)]]


def _pontoon(horizon: float, random: Generator) -> list[Polygon]:
    """Reaches in from the bottom edge, as a deck or a bank does too."""
    far_y = horizon + random.uniform(0.15, 0.8) * (1 - horizon)
    left = random.uniform(-0.5, 0.4)
    right = max(left, 0) + random.uniform(0.3, 1.2)
    far_left = left + random.uniform(-0.1, 0.35)
    far_right = max(right - random.uniform(0, 0.5), far_left + 0.1)
    slope = random.uniform(0, 1 - far_y)
    return [[(left, 1), (far_left, far_y), (far_right, far_y + slope), (right, 1)]]


def _piles(horizon: float, random: Generator) -> list[Polygon]:
    """A row of them, sometimes under a pier."""
    foot = horizon + random.uniform(0.1, 0.9) * (1 - horizon)
    top = foot - random.uniform(0.15, 0.7)
    thickness = random.uniform(0.015, 0.09)
    spacing = thickness * random.uniform(2, 7)
    lefts = random.uniform(0, 0.6) + spacing * np.arange(random.integers(1, 7))
    polygons = [_rectangle(left, top, left + thickness, foot) for left in lefts]
    if random.random() < 0.5:
        polygons.append(_rectangle(lefts[0] - thickness, top - random.uniform(0.03, 0.2), 1, top))
    return polygons


def _close_wall(horizon: float, random: Generator) -> list[Polygon]:
    """So near that its foot is out of view."""
    top = random.uniform(-0.4, horizon)
    return [[(0, top), (1, top + random.uniform(-0.15, 0.15)), (1, 1), (0, 1)]]


def _rectangle(left: float, top: float, right: float, bottom: float) -> Polygon:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


_OUTLINES = (_quay, _pontoon, _piles, _close_wall)
_OUTLINE_SHARES = (0.55, 0.2, 0.13, 0.12)
