"""Finds a tear: two rows that do not continue each other, right across the picture.

The rows beyond a tear may be good pictures of water, from another bearing or another moment.
"""

import cv2
import numpy as np

_COLUMNS = 96
_NEIGHBOURS = np.array([[1], [1], [1], [0], [1], [1], [1]], np.uint8)
_CODEC_BLOCKS_PX = (8, 16)
_CLEARANCE = 0.015  # of the picture's height: how far a waterline's label may be off
TEAR_STRENGTH = 0.45


def seam_strength(rgb: np.ndarray, panoptic: np.ndarray, water: int) -> float:
    """The share of the width along which the most broken row breaks, beyond what others do."""
    height = len(rgb)
    if height <= 2 * max(_CODEC_BLOCKS_PX):
        return 0.0
    size = (_COLUMNS, height)
    grey = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    steps = cv2.absdiff(grey[1:], grey[:-1])
    is_break = steps > cv2.dilate(steps, _NEIGHBOURS)
    breaks = _row_shares(is_break)

    # A level horizon or waterline breaks too, but all one way, and not between water and water.
    brightening = _row_shares(is_break & (grey[1:] > grey[:-1]))
    both_ways = 2 * np.minimum(brightening, breaks - brightening)
    is_water = cv2.resize(panoptic, size, interpolation=cv2.INTER_NEAREST) == water
    reach = 1 + 2 * max(2, round(_CLEARANCE * height))
    open_water = cv2.erode(is_water.view(np.uint8), np.ones((reach, 1), np.uint8))
    in_water = _row_shares(is_break & open_water[1:].view(bool))

    # Strong compression breaks the picture at every block's edge.
    offsets = [sign * block for block in _CODEC_BLOCKS_PX for sign in (-1, 1)]
    usual = np.mean([np.roll(breaks, offset) for offset in offsets], axis=0)
    return float((np.maximum(both_ways, in_water) - usual).max())


def _row_shares(mask: np.ndarray) -> np.ndarray:
    return cv2.reduce(mask.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0] / _COLUMNS
