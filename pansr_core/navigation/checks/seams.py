"""Finds a tear: two rows that do not continue each other, right across the picture.

The rows beyond a tear may be good pictures of water, from another bearing or another moment.
"""

import cv2
import numpy as np

_TEAR_SHARE = 0.42  # of the width, beyond what other rows break
_COLUMNS = 96
_LEAST_ROWS = 512  # that are kept of a large picture
# A step breaks the picture if it is three times the mean of the two above and the two below.
_BREAKING_STEP = 3 * np.array([[1], [1], [0], [1], [1]], np.float32) / 4
_ROUNDING = 0.5  # grey levels
_CODEC_BLOCKS_PX = (8, 16)
_CLEARANCE = 0.02  # of the picture's height: from its frame, and from a labelled waterline


def has_seam(
    rgb: np.ndarray, panoptic: np.ndarray, water: int, is_visible: np.ndarray | None = None
) -> bool:
    """Of an [H, W, 3] uint8 picture and its [H, W] labels. Only `is_visible` pixels count."""
    row_step = max(1, len(rgb) // _LEAST_ROWS)
    rgb = rgb[::row_step]
    panoptic = panoptic[::row_step]
    height = len(rgb)
    if height <= 2 * max(_CODEC_BLOCKS_PX):
        return False
    size = (_COLUMNS, height)
    grey = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    # Ripples cancel out along a row, and a tear's step does not.
    steps = cv2.blur(cv2.subtract(grey[1:], grey[:-1], dtype=cv2.CV_32F), (3, 1))
    sizes = np.abs(steps)
    is_break = sizes > cv2.filter2D(sizes, -1, _BREAKING_STEP, delta=_ROUNDING)
    if is_visible is not None:  # a rail of the own boat breaks the picture too
        visible = cv2.resize(
            is_visible[::row_step].view(np.uint8), size, interpolation=cv2.INTER_NEAREST
        )
        is_break &= np.logical_and(visible[1:], visible[:-1])
    breaks = _row_shares(is_break)

    # Strong compression breaks the picture at every block's edge.
    offsets = [sign * block for block in _CODEC_BLOCKS_PX for sign in (-1, 1)]
    enough = _TEAR_SHARE + np.mean([np.roll(breaks, offset) for offset in offsets], axis=0)
    margin = max(4, round(_CLEARANCE * height))
    broken_rows = margin + np.flatnonzero((breaks > enough)[margin:-margin])

    # A level horizon or waterline breaks too, but all one way, and not between water and water.
    columns = np.arange(_COLUMNS) * rgb.shape[1] // _COLUMNS
    for row in broken_rows:
        brightening = np.mean(is_break[row] & (steps[row] > 0))
        both_ways = 2 * min(brightening, breaks[row] - brightening)
        labels = panoptic[row + 1 - margin : row + 2 + margin, columns]
        in_water = np.mean(is_break[row] & (labels == water).all(0))
        if max(both_ways, in_water) > enough[row]:
            return True
    return False


def _row_shares(mask: np.ndarray) -> np.ndarray:
    return mask.view(np.uint8).sum(1, dtype=np.uint8) / _COLUMNS
