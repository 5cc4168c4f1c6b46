"""Pictures and stamps that must not be steered by."""

import zlib

import cv2
import numpy as np

from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.field_of_view import FieldOfView
from pansr_core.navigation.viewpoint import Viewpoint

_SAMPLES = 160  # along the longer side
_DARK, _BRIGHT, _LEAST_CONTRAST = 20, 240, 10
_MOST_LEAD_S = 0.25
_MOST_WATER_IN_THE_AIR = 0.5


def check_clock(stamp_s: float, now_s: float, waited_s: float, max_age_s: float) -> None:
    """`waited_s` is how long ago the frame arrived."""
    age_s = now_s - stamp_s
    if stamp_s == 0:
        raise BlindError("clock fault: the image's stamp is zero")
    if age_s < -_MOST_LEAD_S:
        raise BlindError(
            f"clock fault: the image's stamp is {-age_s:.1f} s in the future; "
            "synchronise the camera's clock, or check use_sim_time"
        )
    if age_s - waited_s > max_age_s:
        raise BlindError(
            f"clock fault or stale frame: it arrived {age_s - waited_s:.1f} s after its stamp; "
            "synchronise the camera's clock, or set use_sim_time for a bag"
        )
    if age_s > max_age_s:
        raise BlindError(
            f"stale result: it is {age_s:.1f} s old and max_age_s is {max_age_s:g}; "
            "use a faster model or a smaller short_side"
        )


class PictureWatch:
    def __init__(self) -> None:
        self._checksum, self._changed_s, self._last_s = -1, 0.0, -np.inf

    def check(
        self, rgb: np.ndarray, is_visible: np.ndarray, time_s: float, frozen_after_s: float
    ) -> None:
        step = max(1, max(rgb.shape) // _SAMPLES)
        size = (max(1, rgb.shape[1] // step), max(1, rgb.shape[0] // step))
        small, visible = (
            cv2.resize(a, size, interpolation=cv2.INTER_NEAREST)
            for a in (rgb, is_visible.view(np.uint8))
        )
        checksum, is_repeat = zlib.crc32(small.data), time_s == self._last_s
        if checksum != self._checksum or time_s < self._last_s:
            self._checksum, self._changed_s = checksum, time_s
        self._last_s = time_s

        grey = cv2.blur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), (5, 5))  # noise is no contrast
        counts = cv2.calcHist([grey], [0], visible, [256], [0, 256]).cumsum()
        darkest, brightest = np.searchsorted(counts, counts[-1] * np.array([0.02, 0.98]))
        if brightest < _DARK:
            raise BlindError("the picture is black")
        if darkest > _BRIGHT:
            raise BlindError("the picture is white")
        if brightest - darkest < _LEAST_CONTRAST:
            raise BlindError("the picture has no contrast: the lens is covered")
        if is_repeat:
            raise BlindError("clock fault: the images' stamps do not advance")
        if frozen_after_s and time_s - self._changed_s >= frozen_after_s:
            raise BlindError("the picture is frozen")


def check_water_is_below(
    panoptic: np.ndarray, water: int, field: FieldOfView, view: Viewpoint
) -> None:
    """A covered lens can be labelled water all over, which would read as open sea."""
    rows, columns = (np.linspace(0, side - 1, 16).astype(int) for side in panoptic.shape)
    rows, columns = rows.repeat(16), np.tile(columns, 16)
    _, depressions = view.angles(field.lens.rays(columns, rows))
    in_the_air = (depressions < -np.radians(3) - 3 * view.error_rad) & field.is_visible[
        rows, columns
    ]
    if (panoptic[rows, columns][in_the_air] == water).sum() > _MOST_WATER_IN_THE_AIR * max(
        in_the_air.sum(), 16
    ):
        raise BlindError(
            "water is seen above the horizon: a covered lens, or a wrong mount or attitude"
        )
