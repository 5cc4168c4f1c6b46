"""Finds a tear: two rows that do not continue each other, right across the picture.

The rows beyond a tear may be good pictures of water, from another bearing or another moment.
"""

import cv2
import numpy as np

TEAR_STRENGTH = 0.42

_COLUMNS = 96
# A step breaks the picture if it is three times the mean of the two above and the two below.
_BREAKING_STEP = 3 * np.array([[1], [1], [0], [1], [1]], np.float32) / 4
_ROUNDING = 0.5  # grey levels
_CODEC_BLOCKS_PX = (8, 16)
_CLEARANCE = 0.02  # of the picture's height: from its frame, and from a labelled waterline


def seam_strength(rgb: np.ndarray, panoptic: np.ndarray, water: int) -> float:
    """The share of the width along which the most broken row breaks, beyond what others do."""
    height = len(rgb)
    if height <= 2 * max(_CODEC_BLOCKS_PX):
        return 0.0
    size = (_COLUMNS, height)
    grey = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    # Ripples cancel out along a row, and a tear's step does not.
    steps = cv2.blur(cv2.subtract(grey[1:], grey[:-1], dtype=cv2.CV_32F), (3, 1))
    sizes = np.abs(steps)
    is_break = sizes > cv2.filter2D(sizes, -1, _BREAKING_STEP, delta=_ROUNDING)
    breaks = _row_shares(is_break)

    # A level horizon or waterline breaks too, but all one way, and not between water and water.
    brightening = _row_shares(is_break & (steps > 0))
    both_ways = 2 * np.minimum(brightening, breaks - brightening)
    is_water = cv2.resize(panoptic, size, interpolation=cv2.INTER_NEAREST) == water
    margin = max(4, round(_CLEARANCE * height))
    open_water = cv2.erode(is_water.view(np.uint8), np.ones((2 * margin + 1, 1), np.uint8))
    in_water = _row_shares(is_break & open_water[1:].view(bool))

    # Strong compression breaks the picture at every block's edge.
    offsets = [sign * block for block in _CODEC_BLOCKS_PX for sign in (-1, 1)]
    usual = np.mean([np.roll(breaks, offset) for offset in offsets], axis=0)
    strengths = np.maximum(both_ways, in_water) - usual
    return float(strengths[margin:-margin].max())


def _row_shares(mask: np.ndarray) -> np.ndarray:
    return mask.view(np.uint8).sum(1, dtype=np.uint8) / _COLUMNS
