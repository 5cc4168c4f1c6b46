"""Casts one ray through each pixel's centre, so that the labels are exact."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.simulation.scene import Camera, Part, Scene, Shore, Weather
from pansr_core.simulation.shading import hazy, lit, mix, noise, sky_colour, water_colour
from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import LabelledFrame, Labels, Window, lars_segment

_STUFF = (SKY, WATER, STATIC_OBSTACLE)
_SKY = 1
_WATER = 2
_LAND = 3
_HOUSE_COLOUR = (205, 195, 180)


class _View(NamedTuple):
    camera: Camera
    weather: Weather
    rays: np.ndarray  # [3, H, W] in the world's axes, one metre long along the optical axis


class _Layer:
    """What lies along each ray: above the water, or mirrored below it."""

    def __init__(self, colour: np.ndarray, indices: np.ndarray) -> None:
        self.colour = colour.copy()
        self.indices = indices.copy()
        self._depth_m = np.full(indices.shape, np.inf, np.float32)

    def paint(
        self,
        window: Window,
        is_hit: np.ndarray,
        depth_m: np.ndarray,
        colour: np.ndarray,
        index: int,
    ) -> None:
        is_in_front = is_hit & (depth_m < self._depth_m[window])
        self.colour[window][is_in_front] = colour[is_in_front]
        self._depth_m[window][is_in_front] = depth_m[is_in_front]
        self.indices[window][is_in_front] = index


def render(scene: Scene, camera: Camera, time_s: float = 0) -> LabelledFrame:
    """Body k of the scene is segment 3 + k of the labels, with or without pixels."""
    rays = _rays(camera)
    view = _View(camera, scene.weather, rays)
    slopes = np.maximum(np.abs(rays[2]), 1e-4)
    sky = sky_colour(scene.weather, rays, slopes)
    indices = np.where(rays[2] < 0, _WATER, _SKY).astype(np.uint16)
    direct = _Layer(sky, indices)
    mirrored = _Layer(sky, indices)

    for shore in scene.shores:
        _draw_shore(shore, view, direct, mirrored)
    for index, body in enumerate(scene.bodies, len(_STUFF) + 1):
        rotation = rotation_of(0, 0, body.heading_rad)
        for part in body.parts:
            corners_m = part.corners_m @ rotation.T + (*body.position_at(time_s), 0)
            _draw_part(Part(corners_m, part.colour), index, view, direct)
            _draw_part(Part(corners_m * (1, 1, -1), part.colour), index, view, mirrored)

    water = water_colour(scene.weather, camera, rays, slopes, mirrored.colour, time_s)
    np.copyto(direct.colour, water, where=(direct.indices == _WATER)[..., None])
    rgb = cv2.convertScaleAbs(cv2.GaussianBlur(direct.colour, (3, 3), 0.6))
    segments = [lars_segment(category.id) for category in _STUFF]
    segments += [lars_segment(body.category.id, n) for n, body in enumerate(scene.bodies, 1)]
    return LabelledFrame(rgb, Labels(direct.indices, tuple(segments)))


def _rays(camera: Camera) -> np.ndarray:
    rows, columns = np.ogrid[: camera.height, : camera.width]
    components = [
        np.float32(per_column * columns) + np.float32(per_row * rows + offset)
        for per_column, per_row, offset in camera.pixel_to_ray
    ]
    return np.stack(components)


def _draw_shore(shore: Shore, view: _View, direct: _Layer, mirrored: _Layer) -> None:
    rays = view.rays
    x_m, y_m, height_m = np.array(view.camera.position_m, np.float32)
    along_x, along_y = np.subtract(shore.end_m, shore.start_m, dtype=np.float32)
    to_x, to_y = np.subtract(shore.start_m, (x_m, y_m), dtype=np.float32)
    # Where each ray meets the shore's upright plane, in shares of its length and of its height.
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = 1 / (rays[0] * along_y - rays[1] * along_x)
        depth_m = (to_x * along_y - to_y * along_x) * crossing
        along = (to_x * rays[1] - to_y * rays[0]) * crossing
        up = (height_m + depth_m * rays[2]) / np.float32(shore.height_m)
    is_within = (depth_m > 0) & (along > 0) & (along < 1) & (np.abs(up) < 1)
    rows = np.flatnonzero(is_within.any(1))
    if not len(rows):
        return
    window = (slice(rows[0], rows[-1] + 1), slice(None))
    is_within = is_within[window]
    depth_m = np.where(is_within, depth_m[window], 1)
    along = np.where(is_within, along[window], 1)
    up = np.where(is_within, up[window], 1)
    run = along * np.hypot(along_x, along_y) / np.float32(shore.height_m)
    rise = np.abs(up)

    hills = np.clip(0.6 + 0.2 * noise(run * 7, np.zeros_like(run), view.weather.seed, 1.9), 0.1, 1)
    hills *= np.minimum(np.minimum(along, 1 - along) * 9, 1)  # they fall away at both ends
    is_land = is_within & (rise < 1 + np.float32(shore.roughness) * (hills - 1))
    colour = hazy(_land_colour(shore, run, rise, view.weather.seed), depth_m, view.weather)
    direct.paint(window, is_land & (up >= 0), depth_m, colour, _LAND)
    mirrored.paint(window, is_land & (up < 0), depth_m, colour, _LAND)


def _land_colour(shore: Shore, run: np.ndarray, rise: np.ndarray, seed: int) -> np.ndarray:
    """`run` and `rise` place each pixel on the shore, in units of its height."""
    light = 1 + 0.28 * noise(run * 30, rise * 30, seed, 1.0)
    light *= np.minimum(0.5 + 9 * rise, 1)  # the waterline is wet and dark
    houses = noise(np.floor(run * 8) * 5, np.floor(rise * 11) * 5, seed, 0.0) - 2.5 * rise
    return mix(lit(shore.colour, np.maximum(light, 0)), _HOUSE_COLOUR, np.clip(houses - 0.6, 0, 1))


def _draw_part(part: Part, index: int, view: _View, layer: _Layer) -> None:
    """The part's corners are in the world's frame."""
    corners_m = part.corners_m - view.camera.position_m
    window = _window_round(corners_m, view.camera)
    if window is None:
        return

    # A ray hits a convex solid if it has entered by every face before it leaves by any.
    x, y, z = view.rays[:, window[0], window[1]]
    enters_m = np.zeros_like(x)
    leaves_m = np.full_like(x, np.inf)
    light = np.zeros_like(x)
    sun_rad = view.weather.sun_bearing_rad
    sun = np.array([np.cos(sun_rad), np.sin(sun_rad), 0.6])
    for face in np.unique(ConvexHull(corners_m).equations.round(6), axis=0).astype(np.float32):
        outwards = face[0] * x + face[1] * y + face[2] * z
        depth_m = -face[3] / np.where(outwards == 0, np.float32(1e-20), outwards)
        is_entry = (outwards < 0) & (depth_m > enters_m)
        enters_m[is_entry] = depth_m[is_entry]
        light[is_entry] = 0.75 + 0.25 * face[:3] @ sun
        np.minimum(leaves_m, depth_m, out=leaves_m, where=outwards >= 0)
    colour = hazy(lit(part.colour, light), enters_m, view.weather)
    layer.paint(window, (enters_m > 0) & (enters_m < leaves_m), enters_m, colour, index)


def _window_round(corners_m: np.ndarray, camera: Camera) -> Window | None:
    """The pixels that a solid may cover, given its corners [N, 3] from the camera's position."""
    projected = corners_m @ np.linalg.inv(camera.pixel_to_ray).T
    is_ahead = projected[:, 2] > 0
    if not is_ahead.any():
        return None
    size = (camera.width, camera.height)
    pixels = np.array([(0, 0), size])  # a solid beside the camera may cover anything
    if is_ahead.all():
        pixels = projected[:, :2] / projected[:, 2:]
    left, top = np.clip(np.ceil(pixels.min(0)), 0, size).astype(int)
    right, bottom = np.clip(np.floor(pixels.max(0)) + 1, 0, size).astype(int)
    if right <= left or bottom <= top:
        return None
    return slice(top, bottom), slice(left, right)
