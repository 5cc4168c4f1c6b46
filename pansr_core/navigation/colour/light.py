"""The light of a picture, and the chroma of pixels under it.

A chroma is a complex number: its angle is the hue, with red at 0, and its length the saturation.
"""

from typing import NamedTuple

import numpy as np

_SAMPLES_ACROSS = 24
_DARK_NOISE = 25  # added to a pixel's brightness, so that noise in shadows is not a colour
_CLIPPED = 250
_BRIGHT_SHARE = 0.15
_BALANCED_SHARE = 0.5  # of the bright parts' tint, which is taken to be the light's
_MOST_CAST = 0.25  # a picture that is more saturated shows blue sea or sky, not coloured light


class Light(NamedTuple):
    gains: np.ndarray  # [3]: the white balance
    cast: complex  # the chroma that something grey may still have
    redness: float  # of the light before that balance, as at sunset; from 0 to 1
    white: float  # the brightness of the picture's bright parts, from 0 to 255
    is_monochrome: bool


def measure_light(rgb: np.ndarray) -> Light:
    """From the brightest parts of an [H, W, 3] uint8 picture, which reflect the light best."""
    step = max(1, min(rgb.shape[:2]) // _SAMPLES_ACROSS)
    pixels = rgb[step // 2 :: step, step // 2 :: step].reshape(-1, 3).T.astype(np.float32, "C")
    by_brightness = pixels[:, np.argsort(pixels.sum(0))]
    white = float(by_brightness[:, int(0.95 * (pixels.shape[1] - 1))].mean())
    is_monochrome = bool((pixels == pixels[0]).all())
    unclipped = by_brightness[:, by_brightness.max(0) < _CLIPPED]
    if not unclipped.size:
        return Light(np.ones(3, np.float32), 0j, 0.0, white, is_monochrome)
    bright = unclipped[:, int((1 - _BRIGHT_SHARE) * unclipped.shape[1]) :]
    lit = bright.mean(1) + 1
    tint = complex(chroma_of(lit))
    saturation = max(abs(tint), _MOST_CAST)
    gains = (lit.mean() / lit) ** (_BALANCED_SHARE * _MOST_CAST / saturation)
    cast = capped(chroma_of(lit * gains), _MOST_CAST)
    return Light(gains, complex(cast), max(tint.real, 0), white, is_monochrome)


def chroma_of(rgb: np.ndarray) -> np.ndarray:
    """Of [3, ...] values from 0 to 255."""
    (red, green, blue) = rgb
    scale = 1 / (rgb.max(0) + _DARK_NOISE)
    chroma = np.empty(red.shape, np.complex64)
    chroma.real = (red - (green + blue) / 2) * scale
    chroma.imag = (green - blue) * scale * 0.866
    return chroma


def capped(chroma: np.ndarray, most: float) -> np.ndarray:
    return chroma * (most / np.maximum(np.abs(chroma), most))


def without_cast(chroma: np.ndarray, cast: np.ndarray) -> np.ndarray:
    """What is left after taking away as much of `cast`, from none to all, as explains `chroma`.

    A blue picture may be blue light or only blue water. Taking away all of it regardless would
    turn a white buoy yellow.
    """
    share = (chroma * (np.conj(cast) / (np.abs(cast) ** 2 + 1e-6))).real
    return chroma - share.clip(0, 1) * cast
