"""Which hues each buoy's paint has, once the light and the background are taken out."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.colour.light import Light, capped, chroma_of, without_cast
from pansr_core.navigation.colour.samples import Samples, normalised

# Where each begins and ends. Green paint is often teal, and red fades to pink.
HUES_DEG = {
    "red": (-50, 13),
    "orange": (13, 40),
    "yellow": (40, 80),
    "green": (80, 205),
    "blue": (205, 275),
}
_RED = list(HUES_DEG).index("red")
_ORANGE = list(HUES_DEG).index("orange")
_YELLOW = list(HUES_DEG).index("yellow")
_BLUE = list(HUES_DEG).index("blue")
_HUE_BLUR_DEG = 5
_GREY_SATURATION = 0.035  # a pixel counts as coloured from here,
_FULL_SATURATION = 0.13  # and fully from here
_COLOURED_SHARE = 0.6  # of the pixels is enough, as glare, shadow and lettering have no hue
_MOST_BACKGROUND = 0.25  # of the surroundings' saturation that blur and haze may lend to a buoy
_LENT_POWER = 6  # how fast that falls as the buoy outshines them
_BLEEDING_PX = 1.5
_SUNLIGHT = 0.08  # the saturation that a low sun gives to white paint
_SUNSET_SHARE = 0.5  # of a red light's tint, which a pale buoy may have beyond the balance
_SKYLIGHT = 9  # levels of blue, out of 255, that the sky adds to black and white paint


class Hues(NamedTuple):
    shares: np.ndarray  # [N, 5]: of the buoy's own coloured pixels, in the order of HUES_DEG
    areas: np.ndarray  # [N, 5]: of all its mask's pixels
    coloured: np.ndarray  # [N]: how surely it has a hue at all, from 0 to 1


def ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1)


def _hue_table() -> np.ndarray:
    """[360, 5]: how far each whole degree from -180 belongs to each colour."""
    hues_deg = np.arange(-180, 180) + 0.5
    hues_deg = np.where(hues_deg < -70, hues_deg + 360, hues_deg)
    memberships = [
        ramp(hues_deg, start - _HUE_BLUR_DEG, start + _HUE_BLUR_DEG)
        * ramp(hues_deg, end + _HUE_BLUR_DEG, end - _HUE_BLUR_DEG)
        for start, end in HUES_DEG.values()
    ]
    return np.column_stack(memberships).astype(np.float32)


_HUE_TABLE = _hue_table()


def measure_hues(samples: Samples, light: Light) -> Hues:
    rgb = samples.rgb * light.gains[:, None, None]
    chroma = chroma_of(rgb)
    paint = without_cast(chroma, np.array(light.cast, np.complex64))
    degrees = (np.angle(paint) * (180 / np.pi) + 180).astype(np.intp)
    memberships = _HUE_TABLE.take(degrees, axis=0, mode="wrap")

    # The balance is a guess, so it must not give a hue to a pixel that had none.
    saturations = np.minimum(np.abs(paint), np.abs(chroma_of(samples.rgb)) + _GREY_SATURATION)
    for borrowed in (_from_surroundings(samples, rgb, light), _from_neighbours(samples, light)):
        saturations = np.minimum(saturations, np.abs(without_cast(chroma, borrowed[:, None])))
    skylight = memberships[..., _BLUE] * _SKYLIGHT / (rgb[2] + 1)
    sunlight = (memberships[..., _ORANGE] + memberships[..., _YELLOW]) * _SUNLIGHT
    sunlight += memberships[..., _RED] * (_SUNSET_SHARE * light.redness)
    saturations = np.maximum(saturations - skylight - sunlight, 0)

    colourfulness = ramp(saturations, _GREY_SATURATION, _FULL_SATURATION)
    weights = samples.weights * colourfulness
    # The most saturated pixels are the least mixed with anything else.
    votes = normalised(weights * saturations)
    return Hues(
        shares=(votes[:, None] @ memberships)[:, 0],
        areas=((samples.areas * colourfulness)[:, None] @ memberships)[:, 0],
        coloured=ramp(weights.sum(1), 0, _COLOURED_SHARE),
    )


def _from_surroundings(samples: Samples, rgb: np.ndarray, light: Light) -> np.ndarray:
    """[N]: the chroma that blur and haze may lend. Dark water lends little to a bright buoy."""
    surroundings = samples.surroundings * light.gains[:, None]
    brightness = (rgb.sum(0) * samples.weights).sum(1)
    share = np.minimum(surroundings.sum(0) / (brightness + 1), 1) ** _LENT_POWER
    return capped(chroma_of(surroundings), _MOST_BACKGROUND + light.redness) * share


def _from_neighbours(samples: Samples, light: Light) -> np.ndarray:
    """[N]: compressed pictures keep chroma coarsely, so it bleeds into a tiny buoy."""
    share = _BLEEDING_PX / np.maximum(samples.widths_px, _BLEEDING_PX)
    return chroma_of(samples.neighbours * light.gains[:, None]) * share
