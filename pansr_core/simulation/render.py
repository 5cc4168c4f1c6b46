"""Casts one ray through each pixel's centre, so that the labels are exact."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.simulation.scene import Camera, Colour, Scene, Shore, Weather
from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import LabelledFrame, Labels, Window, lars_segment

_STUFF = (SKY, WATER, STATIC_OBSTACLE)
_SKY = 1
_WATER = 2
_LAND = 3
_NOISE_SIDE = 256


class _Layer(NamedTuple):
    """What lies along each ray: above the water, or mirrored below it."""

    colour: np.ndarray
    depth: np.ndarray
    indices: np.ndarray


def render(scene: Scene, camera: Camera, time_s: float = 0) -> LabelledFrame:
    """Body k of the scene is segment 3 + k of the labels, with or without pixels."""
    weather = scene.weather
    rows, columns = np.ogrid[: camera.height, : camera.width]
    rays = np.stack(
        [np.float32(a * columns) + np.float32(b * rows + c) for a, b, c in camera.pixel_to_ray]
    )
    slope = np.maximum(np.abs(rays[2]), 1e-4)
    sky = _sky(weather, rays, slope)
    index = np.where(rays[2] < 0, _WATER, _SKY).astype(np.uint16)
    direct, mirrored = (_Layer(sky.copy(), np.full_like(slope, np.inf), index.copy()) for _ in "dm")

    for shore in scene.shores:
        _draw_shore(shore, weather, camera, rays, direct, mirrored)
    for number, body in enumerate(scene.bodies, len(_STUFF) + 1):
        turn = rotation_of(0, 0, body.heading_rad)
        for part in body.parts:
            corners = part.corners_m @ turn.T + (*body.position_at(time_s), 0)
            for layer, up in ((direct, 1), (mirrored, -1)):
                _draw_solid(corners * (1, 1, up), part.colour, number, weather, camera, rays, layer)

    water = _water(weather, camera, rays, slope, mirrored.colour, time_s)
    np.copyto(direct.colour, water, where=(direct.indices == _WATER)[..., None])
    rgb = cv2.convertScaleAbs(cv2.GaussianBlur(direct.colour, (3, 3), 0.6))
    segments = [lars_segment(category.id) for category in _STUFF]
    segments += [lars_segment(body.category.id, n) for n, body in enumerate(scene.bodies, 1)]
    return LabelledFrame(rgb, Labels(direct.indices, tuple(segments)))


@functools.cache
def _noise_tile(falloff: float) -> np.ndarray:
    """Seamless, with unit deviation; a larger `falloff` is smoother."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_NOISE_SIDE)] * 2))
    spectrum = np.fft.fft2(np.random.RandomState(0).standard_normal(frequency.shape))
    tile = np.fft.ifft2(spectrum / np.maximum(frequency, 0.015) ** falloff).real
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


def _noise(x: np.ndarray, y: np.ndarray, seed: int, falloff: float = 1.5) -> np.ndarray:
    shifted = (v + np.float32(seed * step % _NOISE_SIDE) for v, step in ((x, 61.7), (y, 23.3)))
    x, y = (v - np.floor(v / _NOISE_SIDE) * _NOISE_SIDE for v in shifted)
    return cv2.remap(_noise_tile(falloff), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _mix(first: Colour | np.ndarray, second: Colour | np.ndarray, share: np.ndarray) -> np.ndarray:
    start, end = (np.moveaxis(np.asarray(c, np.float32), -1, 0) for c in (first, second))
    return np.stack([a + (b - a) * share for a, b in zip(start, end, strict=True)], axis=-1)


def _hazy(colour: np.ndarray, depth: np.ndarray, weather: Weather) -> np.ndarray:
    return _mix(weather.horizon, colour, np.exp(-depth / np.float32(weather.visibility_m)))


def _sky(weather: Weather, rays: np.ndarray, slope: np.ndarray) -> np.ndarray:
    clear = _mix(weather.horizon, weather.zenith, np.minimum(slope * 2.2, 1) ** 0.7)
    east, north = rays[:2] * (22 / (slope + 0.15))
    cloud = _noise(east, north, weather.seed, 1.8)
    cover = np.clip(cloud * 0.6 + 2 * weather.clouds - 1.2, 0, 0.9) * np.minimum(slope * 12, 1)
    return _mix(clear, (1.1 * max(weather.horizon),) * 3, cover)


def _water(
    weather: Weather,
    camera: Camera,
    rays: np.ndarray,
    slope: np.ndarray,
    reflection: np.ndarray,
    time_s: float,
) -> np.ndarray:
    x, y, height = np.array(camera.position_m, np.float32)
    depth = height / slope
    east = x + rays[0] * depth + np.float32(0.4 * time_s)
    north = y + rays[1] * depth
    ripples = _noise(east * 14, north * 9, weather.seed) * np.minimum(slope * 14, 1)
    swell = _noise(east * 1.7, north * 1.1, weather.seed + 1, 1.0) * np.minimum(slope * 40, 1)
    tilt = (ripples + 0.6 * swell) * np.float32(weather.waves)

    rows, columns = np.indices(slope.shape, np.float32)
    wobble = tilt * slope * np.float32(camera.width / 7)
    reflection = cv2.remap(
        reflection,
        columns + wobble / 3,
        rows + wobble,
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REPLICATE,
    )
    blur = 1 + 2 * int(weather.waves * camera.width / 70)
    gloss = np.float32(0.8 - 0.45 * weather.waves) * np.exp(-1.8 * slope) + 0.17 * tilt
    return _mix(weather.deep_water, cv2.blur(reflection, (3, blur)), np.clip(gloss, 0, 1))


def _draw_shore(
    shore: Shore,
    weather: Weather,
    camera: Camera,
    rays: np.ndarray,
    direct: _Layer,
    mirrored: _Layer,
) -> None:
    x, y, height = np.array(camera.position_m, np.float32)
    along_x, along_y = np.subtract(shore.end_m, shore.start_m, dtype=np.float32)
    to_x, to_y = np.subtract(shore.start_m, (x, y), dtype=np.float32)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = 1 / (rays[0] * along_y - rays[1] * along_x)
        depth = (to_x * along_y - to_y * along_x) * crossing
        share = (to_x * rays[1] - to_y * rays[0]) * crossing
        up = (height + depth * rays[2]) / np.float32(shore.height_m)
    is_near = (depth > 0) & (share > 0) & (share < 1) & (np.abs(up) < 1)
    lines = np.flatnonzero(is_near.any(1))
    if not len(lines):
        return
    band = slice(lines[0], lines[-1] + 1)
    depth, share, up = (np.where(is_near[band], v[band], 1) for v in (depth, share, up))
    run = share * np.hypot(along_x, along_y) / np.float32(shore.height_m)
    rise = np.abs(up)

    hills = np.clip(0.6 + 0.2 * _noise(run * 7, 0 * run, weather.seed, 1.9), 0.1, 1)
    hills *= np.minimum(np.minimum(share, 1 - share) * 9, 1)
    is_land = is_near[band] & (rise < 1 + np.float32(shore.roughness) * (hills - 1))
    shade = (1 + 0.28 * _noise(run * 30, rise * 30, weather.seed, 1.0)) * np.minimum(
        0.5 + 9 * rise, 1
    )
    houses = _noise(np.floor(run * 8) * 5, np.floor(rise * 11) * 5, weather.seed, 0.0) - 2.5 * rise
    colour = _mix((0, 0, 0), shore.colour, np.maximum(shade, 0))
    colour = _hazy(_mix(colour, (205, 195, 180), np.clip(houses - 0.6, 0, 1)), depth, weather)
    for layer, side in ((direct, up >= 0), (mirrored, up < 0)):
        _paint(layer, (band, slice(None)), is_land & side, depth, colour, _LAND)


def _draw_solid(
    corners: np.ndarray,
    colour: Colour,
    number: int,
    weather: Weather,
    camera: Camera,
    rays: np.ndarray,
    layer: _Layer,
) -> None:
    corners = corners - camera.position_m
    projected = corners @ np.linalg.inv(camera.pixel_to_ray).T
    size = (camera.width, camera.height)
    if (projected[:, 2] <= 0).all():
        return
    pixels = np.array([(0, 0), size])  # a solid beside the camera may cover anything
    if (projected[:, 2] > 0).all():
        pixels = projected[:, :2] / projected[:, 2:]
    left, top = np.clip(np.ceil(pixels.min(0)), 0, size).astype(int)
    right, bottom = np.clip(np.floor(pixels.max(0)) + 1, 0, size).astype(int)
    if right <= left or bottom <= top:
        return

    window = slice(top, bottom), slice(left, right)
    x, y, z = rays[:, window[0], window[1]]
    enters = np.zeros_like(x)
    leaves = np.full_like(x, np.inf)
    light = np.zeros_like(x)
    sun = np.array([np.cos(weather.sun_bearing_rad), np.sin(weather.sun_bearing_rad), 0.6])
    for face in np.unique(ConvexHull(corners).equations.round(6), axis=0).astype(np.float32):
        closing = face[0] * x + face[1] * y + face[2] * z
        depth = -face[3] / np.where(closing == 0, np.float32(1e-20), closing)
        is_entry = (closing < 0) & (depth > enters)
        enters[is_entry] = depth[is_entry]
        light[is_entry] = 0.75 + 0.25 * face[:3] @ sun
        np.minimum(leaves, depth, out=leaves, where=closing >= 0)
    lit = _hazy(_mix((0, 0, 0), colour, light), enters, weather)
    _paint(layer, window, (enters > 0) & (enters < leaves), enters, lit, number)


def _paint(
    layer: _Layer,
    window: Window,
    hit: np.ndarray,
    depth: np.ndarray,
    colour: np.ndarray,
    index: int,
) -> None:
    hit = hit & (depth < layer.depth[window])
    layer.colour[window][hit] = colour[hit]
    layer.depth[window][hit] = depth[hit]
    layer.indices[window][hit] = index
