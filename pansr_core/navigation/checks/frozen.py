"""Tells a live picture from a frozen one, even if that is encoded anew or has a clock on it."""

import zlib
from collections import deque

import cv2
import numpy as np

from pansr_core.navigation.checks.evidence import REDUCED_SIZE, cell_means

_LEAST_MOVING_SHARE = 0.04  # of the cells: more than a clock's digits take
_LEAST_CHANGE = 0.8  # grey levels, in a cell's mean, beyond what a codec's error explains
_LEAST_NOISE_VARIANCE = 0.4  # of the difference between two frames, in grey levels squared
# The change in smooth cells, against that in textured ones and against their own detail.
_EVEN = 0.7
_EVEN_IF_FRESH = 0.4
_FRESH = 1.3
_REMEMBERED_FRAMES = 64


class FreezeWatch:
    def __init__(self) -> None:
        self._anchor: np.ndarray | None = None  # the picture when it last changed
        self._changed_s = 0.0
        self._checksums: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)

    def unchanged_for_s(self, rgb: np.ndarray, time_s: float) -> float:
        """Takes each [H, W, 3] uint8 frame, in the order of time."""
        # Sampled, not averaged, which keeps the sensor's noise.
        grey = cv2.cvtColor(cv2.resize(rgb, REDUCED_SIZE), cv2.COLOR_RGB2GRAY)
        checksum = zlib.crc32(grey.data)
        is_new = checksum not in self._checksums
        self._checksums.append(checksum)

        picture = grey.astype(np.float32)
        if self._anchor is None or _has_changed(self._anchor, picture, is_new):
            self._anchor = picture
            self._changed_s = time_s
        return time_s - self._changed_s


def _has_changed(before: np.ndarray, now: np.ndarray, is_new: bool) -> bool:
    difference = now - before
    variances = _fine_variances(difference)

    # A codec keeps a block's mean, and errs in its detail. Moving water changes the means too.
    shifts = cell_means(difference)
    shifts -= np.median(shifts)
    is_moving = np.abs(shifts) > _LEAST_CHANGE + np.sqrt(variances) / 2
    if is_moving.mean() > _LEAST_MOVING_SHARE:
        return True
    # A sensor's noise never repeats itself.
    if not is_new:
        return False
    return _is_sensor_noise(variances, np.maximum(_fine_variances(before), _fine_variances(now)))


def _is_sensor_noise(change_variances: np.ndarray, texture_variances: np.ndarray) -> bool:
    """It is as strong in smooth cells as in textured ones, where a codec errs most.

    Compression makes it less even, but the detail of smooth cells is still fresh in every frame.
    """
    unclipped = np.flatnonzero(texture_variances > 0.02)
    by_texture = unclipped[texture_variances.flat[unclipped].argsort()]
    quarter = len(by_texture) // 4
    if not quarter:
        return False
    smooth = by_texture[:quarter]
    in_smooth = np.median(change_variances.flat[smooth])
    in_textured = np.median(change_variances.flat[by_texture[-quarter:]])
    is_fresh = in_smooth > _FRESH * np.median(texture_variances.flat[smooth])
    evenness = _EVEN_IF_FRESH if is_fresh else _EVEN
    return bool(in_smooth > max(_LEAST_NOISE_VARIANCE, evenness * in_textured))


def _fine_variances(picture: np.ndarray) -> np.ndarray:
    return cell_means(np.square(picture - cv2.blur(picture, (3, 3))))
