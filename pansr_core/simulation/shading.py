"""The colours of sky and water, and the patterns and haze that all surfaces share.

Colours are [..., 3] float32 RGB from 0 to 255. Rays are [3, H, W] in the world's axes.
"""

import functools

import cv2
import numpy as np

from pansr_core.simulation.scene import Camera, Colour, Weather

_NOISE_SIDE = 256


@functools.cache
def _noise_tile(falloff: float) -> np.ndarray:
    """Seamless, with unit deviation; a larger `falloff` is smoother."""
    along_side = np.fft.fftfreq(_NOISE_SIDE)
    frequencies = np.hypot(along_side[None], along_side[:, None])
    spectrum = np.fft.fft2(np.random.RandomState(0).standard_normal(frequencies.shape))
    tile = np.fft.ifft2(spectrum / np.maximum(frequencies, 0.015) ** falloff).real
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


def noise(x: np.ndarray, y: np.ndarray, seed: int, falloff: float = 1.5) -> np.ndarray:
    """A smooth random pattern at the points (x, y), [H, W] float32 each."""
    columns = _within_tile(x + np.float32(seed * 61.7 % _NOISE_SIDE))
    rows = _within_tile(y + np.float32(seed * 23.3 % _NOISE_SIDE))
    tile = _noise_tile(falloff)
    return cv2.remap(tile, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _within_tile(positions: np.ndarray) -> np.ndarray:
    return positions - np.floor(positions / _NOISE_SIDE) * _NOISE_SIDE


def mix(first: Colour | np.ndarray, second: Colour | np.ndarray, share: np.ndarray) -> np.ndarray:
    """`share` [H, W] is that of the second colour."""
    starts = np.moveaxis(np.asarray(first, np.float32), -1, 0)
    ends = np.moveaxis(np.asarray(second, np.float32), -1, 0)
    channels = [start + (end - start) * share for start, end in zip(starts, ends, strict=True)]
    return np.stack(channels, axis=-1)


def lit(colour: Colour, light: np.ndarray) -> np.ndarray:
    return mix((0, 0, 0), colour, light)


def hazy(colour: np.ndarray, depth_m: np.ndarray, weather: Weather) -> np.ndarray:
    return mix(weather.horizon, colour, np.exp(-depth_m / np.float32(weather.visibility_m)))


def sky_colour(weather: Weather, rays: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """`slopes` [H, W] is the size of each ray's z, so the sky is mirrored below the horizon."""
    clear = mix(weather.horizon, weather.zenith, np.minimum(slopes * 2.2, 1) ** 0.7)
    east, north = rays[:2] * (22 / (slopes + 0.15))
    clouds = noise(east, north, weather.seed, 1.8)
    cover = np.clip(clouds * 0.6 + 2 * weather.clouds - 1.2, 0, 0.9) * np.minimum(slopes * 12, 1)
    white = 1.1 * max(weather.horizon)
    return mix(clear, (white, white, white), cover)


def water_colour(
    weather: Weather,
    camera: Camera,
    rays: np.ndarray,
    slopes: np.ndarray,
    mirror_image: np.ndarray,
    time_s: float,
) -> np.ndarray:
    """`mirror_image` is what water without any waves would reflect."""
    x_m, y_m, height_m = np.array(camera.position_m, np.float32)
    depth_m = height_m / slopes
    east_m = x_m + rays[0] * depth_m + np.float32(0.4 * time_s)
    north_m = y_m + rays[1] * depth_m
    # Waves fade towards the horizon, where they are smaller than a pixel.
    ripples = noise(east_m * 14, north_m * 9, weather.seed) * np.minimum(slopes * 14, 1)
    swell = noise(east_m * 1.7, north_m * 1.1, weather.seed + 1, 1.0) * np.minimum(slopes * 40, 1)
    tilt = (ripples + 0.6 * swell) * np.float32(weather.waves)

    rows, columns = np.indices(slopes.shape, np.float32)
    wobble_px = tilt * slopes * np.float32(camera.width / 7)
    reflection = cv2.remap(
        mirror_image,
        columns + wobble_px / 3,
        rows + wobble_px,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    blur_px = 1 + 2 * int(weather.waves * camera.width / 70)
    gloss = np.float32(0.8 - 0.45 * weather.waves) * np.exp(-1.8 * slopes) + 0.17 * tilt
    return mix(weather.deep_water, cv2.blur(reflection, (3, blur_px)), np.clip(gloss, 0, 1))
