"""A camera that is upside down, which a model that never saw one labels as if it were upright."""

import numpy as np

from pansr_core.navigation.checks.horizon_bounds import SampleLines
from pansr_core.navigation.faults import BlindError

_STRIDE = (2, 4)  # between the lines, and the samples on them, that are looked at
_CLEAR_OF_HORIZON = 0.05  # the sine of an elevation
_LEAST_SAMPLES = 40
_MOST_WATER_IN_THE_AIR = 0.3
_MOST_SKY_UNDERFOOT = 0.5
_MOST_WATER_BRIGHTNESS = 1.2  # over the sky's
_LEAST_OPEN_SKY = 0.2  # of the view above the horizon
_NOISE_LEVELS = 4
_CURE = "turn it upright, or have its driver turn the pictures"


def check_right_way_up(
    rgb: np.ndarray, lines: SampleLines, labels: np.ndarray, water: int, sky: int, up: np.ndarray
) -> None:
    """`labels` are those on `lines`, and `up` is a unit vector in the optical frame."""
    some = np.s_[:: _STRIDE[0], :: _STRIDE[1]]
    labels = labels[some]
    x, y, z = up.astype(np.float32)
    heights = x * lines.rays[0][some] + y * lines.rays[1][some] + z * lines.rays[2][some]
    is_above = (heights > _CLEAR_OF_HORIZON) & lines.is_visible[some]
    is_below = (heights < -_CLEAR_OF_HORIZON) & lines.is_visible[some]
    if min(np.count_nonzero(is_above), np.count_nonzero(is_below)) < _LEAST_SAMPLES:
        return
    is_water = labels == water
    is_sky = labels == sky
    has_water_above = is_water[is_above].mean() > _MOST_WATER_IN_THE_AIR
    if has_water_above and is_sky[is_below].mean() > _MOST_SKY_UNDERFOOT:
        raise BlindError(
            f"the camera is upside down, as water is seen above the horizon and sky below: {_CURE}"
        )

    # Water mirrors only a part of the sky's light, so most of it is darker.
    is_upper = is_above & (is_sky | is_water) if has_water_above else is_above & is_sky
    is_lower = is_below & is_water
    has_open_sky = np.count_nonzero(is_upper) > _LEAST_OPEN_SKY * np.count_nonzero(is_above)
    if not has_open_sky or np.count_nonzero(is_lower) < _LEAST_SAMPLES:
        return
    greens = rgb[lines.rows[some], lines.columns[some], 1]
    upper = np.sort(greens[is_upper])
    lower = np.sort(greens[is_lower])
    most_ratio = 1 if has_water_above else _MOST_WATER_BRIGHTNESS
    if lower[len(lower) // 2] > most_ratio * float(upper[len(upper) // 2]) + _NOISE_LEVELS:
        seen = "water is seen above the horizon, and " if has_water_above else ""
        raise BlindError(
            f"the camera seems upside down, as {seen}the water is brighter than the sky: {_CURE}"
        )
