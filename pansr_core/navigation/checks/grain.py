"""Finds a cover or a smear that has nothing on it but grain, which is as strong as ripples are.

Ripples are seen at a slant, so they lie level, and they come in many sizes. Grain is the same in
each direction, and averages out. A sensor's own grain does too, but is all over the picture.
"""

import cv2
import numpy as np

from pansr_core.navigation.checks.cell_masks import grown, opened
from pansr_core.navigation.checks.evidence import Evidence

_MOST_SLANT = 1.25  # steps down the picture, against those across it
_MOST_COARSE_SHARE = 0.42  # steps at the coarsest scale, against those at the finest
_LEAST_GRAIN = 1.5  # grey levels
_ABOVE_SENSOR = 2.5
_SMOOTHEST_PERCENT = 15
_UNCLIPPED = (10, 240)  # grey levels between which the sensor's noise shows in full


def grainy_cells(evidence: Evidence) -> np.ndarray:
    """A mask [*GRID]."""
    fine, _, coarse = evidence.textures
    is_unclipped = (evidence.brightness > _UNCLIPPED[0]) & (evidence.brightness < _UNCLIPPED[1])
    twists = np.sort(fine.twist[is_unclipped])
    sensor_grain = twists[len(twists) * _SMOOTHEST_PERCENT // 100] if len(twists) else 0
    is_grainy = _around(fine.twist) > max(_LEAST_GRAIN, _ABOVE_SENSOR * sensor_grain)
    for texture in evidence.textures:
        is_grainy &= _around(texture.step_y) < _MOST_SLANT * _around(texture.step_x)
    coarse_steps = _around(coarse.step_x + coarse.step_y)
    is_grainy &= coarse_steps < _MOST_COARSE_SHARE * _around(fine.step_x + fine.step_y)
    # Each cell was judged with its neighbours, so they are grain too.
    return grown(opened(is_grainy, 2, 2), 3, 3)


def _around(cells: np.ndarray) -> np.ndarray:
    return cv2.blur(cells, (3, 3))
