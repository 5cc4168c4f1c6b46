"""A model's answer for one picture."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, VOID_CLASS, VOID_SEGMENT, Category


class Obstacle(NamedTuple):
    """One thing. Coordinates are pixels of the original picture."""

    segment_id: int  # its value in the panoptic image; 0 if it was detected but has no pixels
    category: Category
    confidence: float  # the sigmoid of its class logit
    box_xyxy: tuple[float, float, float, float]
    area_px: int
    waterline_xy: tuple[int, int]  # its lowest pixel; without pixels, the box's bottom centre


@dataclass(frozen=True, eq=False)
class Segmentation:
    panoptic: np.ndarray  # [H, W] uint16: a stuff class's id, an obstacle's segment_id, or void
    obstacles: tuple[Obstacle, ...]
    classes: tuple[Category, ...]

    @cached_property
    def semantic(self) -> np.ndarray:
        """[H, W] uint8 class ids; void is 255."""
        semantic = self.panoptic.astype(np.uint8, order="C")  # right for stuff and void already
        signed = self.panoptic.view(np.int16)  # in which void is -1
        obstacle_pixels = np.flatnonzero(signed >= FIRST_OBSTACLE_SEGMENT)
        table = np.full(VOID_SEGMENT + 1, VOID_CLASS, np.uint8)
        for obstacle in self.obstacles:
            table[obstacle.segment_id] = obstacle.category.id
        semantic.ravel()[obstacle_pixels] = table[self.panoptic.ravel()[obstacle_pixels]]
        return semantic


Segmenter = Callable[[np.ndarray], Segmentation]
