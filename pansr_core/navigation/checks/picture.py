"""Pictures that must not be steered by, whatever their labels."""

import cv2
import numpy as np

from pansr_core.navigation.checks.frozen import FreezeWatch
from pansr_core.navigation.faults import BlindError

_SAMPLES = 160  # along the longer side
_DARK = 20
_BRIGHT = 240
_LEAST_CONTRAST = 10


class PictureWatch:
    def __init__(self) -> None:
        self._freeze = FreezeWatch()
        self._last_s = -np.inf

    def check(
        self, rgb: np.ndarray, is_visible: np.ndarray, time_s: float, frozen_after_s: float
    ) -> None:
        """Raises BlindError. `rgb` is [H, W, 3] uint8, and `is_visible` [H, W] bool."""
        is_repeat = time_s == self._last_s
        if time_s < self._last_s:
            self._freeze = FreezeWatch()
        self._last_s = time_s
        unchanged_s = self._freeze.unchanged_for_s(rgb, time_s)

        _check_contrast(rgb, is_visible)
        if is_repeat:
            raise BlindError("clock fault: the images' stamps do not advance")
        if frozen_after_s and unchanged_s >= frozen_after_s:
            raise BlindError("the picture is frozen")


def _check_contrast(rgb: np.ndarray, is_visible: np.ndarray) -> None:
    step = max(1, max(rgb.shape) // _SAMPLES)
    size = (max(1, rgb.shape[1] // step), max(1, rgb.shape[0] // step))
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST)
    visible = cv2.resize(is_visible.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    grey = cv2.blur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), (5, 5))  # noise is no contrast
    counts = cv2.calcHist([grey], [0], visible, [256], [0, 256]).cumsum()
    darkest, brightest = np.searchsorted(counts, counts[-1] * np.array([0.02, 0.98]))
    if brightest < _DARK:
        raise BlindError("the picture is black")
    if darkest > _BRIGHT:
        raise BlindError("the picture is white")
    if brightest - darkest < _LEAST_CONTRAST:
        raise BlindError("the picture has no contrast: the lens is covered")
