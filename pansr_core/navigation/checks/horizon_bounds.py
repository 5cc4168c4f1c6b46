"""What the labels say of the horizon: it lies above all water, and below all sky."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT

_LINES = 48
_SAMPLES = 256  # on a line, at most
_LEAST_SAMPLES = 3


class HorizonBounds(NamedTuple):
    """One entry for each upright line through the picture. Rays are optical; NaN is none."""

    water_rays: np.ndarray  # [3, L]: the highest water
    sky_rays: np.ndarray  # [3, L]: the lowest sky
    middle_rays: np.ndarray  # [3, L]


class SampleLines:
    """Lines through the picture from its near edge to its far one."""

    def __init__(self, field: FieldOfView, quarter_turns: int) -> None:
        height, width = field.lens.size
        shape = (_LINES, _SAMPLES) if quarter_turns % 2 else (_SAMPLES, _LINES)
        rows, columns = np.meshgrid(
            _spread(height, shape[0]), _spread(width, shape[1]), indexing="ij"
        )
        # [L, S], each line from the bottom of the scene upwards
        rows = np.rot90(rows, -quarter_turns)[::-1].T
        columns = np.rot90(columns, -quarter_turns)[::-1].T
        is_useful = field.is_visible[rows, columns].any(1)
        self.rows = rows[is_useful]
        self.columns = columns[is_useful]
        self._pixels = self.rows * width + self.columns
        self.is_visible = field.is_visible[self.rows, self.columns]
        rays = field.lens.rays(self.columns.ravel(), self.rows.ravel())
        self.rays = rays.reshape(3, *self.rows.shape)

    def labels(self, panoptic: np.ndarray) -> np.ndarray:
        """[L, S]"""
        return panoptic.ravel().take(self._pixels)

    def bounds(self, labels: np.ndarray, water: int, sky: int) -> HorizonBounds:
        is_water = (labels == water) & self.is_visible
        is_sky = (labels == sky) & self.is_visible
        # Things and void may hide either.
        is_stuff = (labels < FIRST_OBSTACLE_SEGMENT) & self.is_visible
        return HorizonBounds(
            _far_end(is_water, is_stuff, self.rays),
            _far_end(is_sky[:, ::-1], is_stuff[:, ::-1], self.rays[:, :, ::-1]),
            self.rays[:, :, self.rays.shape[2] // 2],
        )


def _spread(length: int, count: int) -> np.ndarray:
    count = min(count, length)
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def _far_end(is_wanted: np.ndarray, is_stuff: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """[3, L]: where each line is best split, so that a stray patch beyond does not count."""
    votes = np.where(is_wanted, np.int16(1), np.where(is_stuff, np.int16(-2), np.int16(0)))
    scores = np.where(is_wanted, votes.cumsum(1, dtype=np.int16), np.int16(-30_000))
    ends = rays[:, np.arange(len(scores)), scores.argmax(1)]
    ends[:, np.count_nonzero(is_wanted, axis=1) < _LEAST_SAMPLES] = np.nan
    return ends
