"""Panoptic labels of one picture, true or predicted, as training and evaluation use them."""

from typing import NamedTuple

import numpy as np

from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, VOID_SEGMENT
from pansr_core.structures.label_images import bounding_corners, look_up
from pansr_core.structures.segmentation import Obstacle, Segmentation

Window = tuple[slice, slice]  # rows, columns


class Segment(NamedTuple):
    id: int  # its colour in a panoptic PNG, as R + 256 * G + 65536 * B
    category_id: int
    is_crowd: bool = False
    confidence: float = 1


class Labels(NamedTuple):
    indices: np.ndarray  # [H, W] uint16: k for segments[k - 1], 0 for void
    segments: tuple[Segment, ...]

    def windows(self) -> list[Window | None]:
        """Each segment's bounding box, or None where it has no pixel."""
        corners = bounding_corners(self.indices, len(self.segments)).tolist()
        return [
            (slice(top, bottom), slice(left, right)) if bottom else None
            for left, top, right, bottom in corners
        ]

    def windows_of(self, category_ids: set[int]) -> dict[int, Window]:
        """By the number of each such segment that has pixels."""
        windows = {}
        for index, window in enumerate(self.windows()):
            if window and self.segments[index].category_id in category_ids:
                windows[index + 1] = window
        return windows

    def category_ids(self) -> np.ndarray:
        """[H, W] uint8; void is 0."""
        table = [0, *(segment.category_id for segment in self.segments)]
        return look_up(np.array(table, np.uint8), self.indices)


class LabelledFrame(NamedTuple):
    rgb: np.ndarray  # [H, W, 3] uint8
    labels: Labels


def lars_segment(category_id: int, instance: int = 0) -> Segment:
    """LaRS colours a segment (class, instance // 256, instance % 256); stuff is instance 0."""
    green, blue = divmod(instance, 256)
    return Segment(category_id + 256 * green + 65536 * blue, category_id)


def instance_number(obstacle: Obstacle) -> int | None:
    """Its number in a panoptic PNG, if it has pixels."""
    return obstacle.segment_id - FIRST_OBSTACLE_SEGMENT + 1 if obstacle.segment_id else None


def labels_of(segmentation: Segmentation) -> Labels:
    """Every stuff class, and the obstacles that have pixels."""
    segments = {c.id: lars_segment(c.id) for c in segmentation.classes if not c.is_thing}
    for obstacle in segmentation.obstacles:
        if instance := instance_number(obstacle):
            segment = lars_segment(obstacle.category.id, instance)
            segments[obstacle.segment_id] = segment._replace(confidence=obstacle.confidence)
    table = np.zeros(VOID_SEGMENT + 1, np.uint16)
    table[list(segments)] = np.arange(1, len(segments) + 1)
    return Labels(table.take(segmentation.panoptic), tuple(segments.values()))
