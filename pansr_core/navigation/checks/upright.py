"""A camera that is upside down or on its side.

A model that has only seen upright pictures finds water at the bottom of any, so the labels alone
do not show it.
"""

import numpy as np

from pansr_core.navigation.checks.horizon_bounds import SampleLines
from pansr_core.navigation.faults import BlindError

_SOME = np.s_[::2, ::4]  # of the lines, and of the samples on them
_CLEAR_OF_HORIZON = 0.05  # the sine of an elevation
_LEAST_SAMPLES = 40
_MOST_WATER_IN_THE_AIR = 0.3
_MOST_SKY_UNDERFOOT = 0.5
_MOST_WATER_BRIGHTNESS = 1.7  # over the sky's; a hazy hill may be labelled sky
_LEAST_OPEN_SKY = 0.2  # of the view above the horizon
_NOISE_LEVELS = 4
_GRAIN_STEPS = 320  # along the picture's longer side
_MOST_CONTRAST = 20  # grey levels, so that a few masts do not outweigh the ripples
_MOST_UPRIGHT_GRAIN = 1.2
_CURE = "turn it upright, or have its driver turn the pictures"


def check_upright(
    rgb: np.ndarray, lines: SampleLines, labels: np.ndarray, water: int, sky: int, up: np.ndarray
) -> None:
    """`labels` are those on `lines`, and `up` is a unit vector in the optical frame."""
    rows = lines.rows[_SOME]
    columns = lines.columns[_SOME]
    is_visible = lines.is_visible[_SOME]
    is_water = (labels[_SOME] == water) & is_visible
    is_sky = (labels[_SOME] == sky) & is_visible
    greens = rgb[:, :, 1]
    levels = greens[rows, columns].astype(np.int16)

    rays = lines.rays[:, _SOME[0], _SOME[1]]
    heights = (up.astype(np.float32)[:, None, None] * rays).sum(0)
    is_above = (heights > _CLEAR_OF_HORIZON) & is_visible
    is_below = (heights < -_CLEAR_OF_HORIZON) & is_visible
    if min(np.count_nonzero(is_above), np.count_nonzero(is_below)) >= _LEAST_SAMPLES:
        _check_not_upside_down(levels, is_water, is_sky, is_above, is_below)

    if np.count_nonzero(is_water) >= _LEAST_SAMPLES:
        step = max(1, round(max(greens.shape) / _GRAIN_STEPS))
        sideways = np.abs(greens[rows, np.abs(columns - step)] - levels)
        upwards = np.abs(greens[np.abs(rows - step), columns] - levels)
        if abs(up[0]) > abs(up[1]):
            _check_not_on_its_side(upwards, sideways, is_water, is_visible)
        else:
            _check_not_on_its_side(sideways, upwards, is_water, is_visible)


def _check_not_upside_down(
    levels: np.ndarray,
    is_water: np.ndarray,
    is_sky: np.ndarray,
    is_above: np.ndarray,
    is_below: np.ndarray,
) -> None:
    has_water_above = is_water[is_above].mean() > _MOST_WATER_IN_THE_AIR
    if has_water_above and is_sky[is_below].mean() > _MOST_SKY_UNDERFOOT:
        raise BlindError(
            f"the camera is upside down, as water is seen above the horizon and sky below: {_CURE}"
        )

    # Water mirrors only a part of the sky's light, so most of it is darker.
    is_open = is_sky | is_water if has_water_above else is_sky
    upper = np.sort(levels[is_above & is_open])
    lower = np.sort(levels[is_below & is_water])
    if len(upper) < _LEAST_OPEN_SKY * np.count_nonzero(is_above) or len(lower) < _LEAST_SAMPLES:
        return
    most_ratio = 1 if has_water_above else _MOST_WATER_BRIGHTNESS
    if lower[len(lower) // 2] > most_ratio * upper[len(upper) // 2] + _NOISE_LEVELS:
        seen = "water is seen above the horizon, and " if has_water_above else ""
        raise BlindError(
            f"the camera seems upside down, as {seen}the water is brighter than the sky: {_CURE}"
        )


def _check_not_on_its_side(
    along: np.ndarray, across: np.ndarray, is_water: np.ndarray, is_visible: np.ndarray
) -> None:
    """Ripples and clouds are foreshortened, so a picture changes least along the horizon."""

    def grain(where: np.ndarray) -> float:
        contrast_along = np.minimum(along[where], _MOST_CONTRAST).mean()
        contrast_across = np.minimum(across[where], _MOST_CONTRAST).mean()
        return float((contrast_along + 0.5) / (contrast_across + 0.5))

    if grain(is_visible) > _MOST_UPRIGHT_GRAIN and grain(is_water) > 1:
        raise BlindError(
            f"the camera seems to lie on its side, as the picture's grain is upright: {_CURE}"
        )
