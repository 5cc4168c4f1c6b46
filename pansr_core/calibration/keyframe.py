"""What is kept of one of the few frames that the model sees."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.calibration.rays import fractions_of, rays_at, values_at
from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.structures.classes import BUOY, FIRST_OBSTACLE_SEGMENT, SKY, WATER, id_of
from pansr_core.structures.segmentation import Segmentation

_KEPT_SIDE = 640
_WATERLINE_COLUMNS = 64
_SNAP_REACH = 0.01  # of the picture's short side
_NOISE_STEP = 3  # grey levels
_MOST_THINGS = 30
_MOST_OUTLINE_POINTS = 200


class Surface(IntEnum):
    LAND = 0  # and whatever else is none of the others
    WATER = 1
    SKY = 2
    THING = 3


class Waterline(NamedTuple):
    """The far edge of the water, where sky or land lies beyond it; from left to right."""

    fractions_xy: np.ndarray  # [N, 2]
    rays: np.ndarray  # [N, 3] in the optical frame
    land_rad: np.ndarray  # [N]: how tall the land on it looks; 0 for none, inf without sky above
    picture_up: np.ndarray  # [3]: the optical axis that points most nearly to the sky


class Thing(NamedTuple):
    """A boat, a buoy or the like that is wholly in the picture."""

    is_buoy: bool
    fractions_xy: np.ndarray  # [N, 2]: its outline
    rays: np.ndarray  # [N, 3]


class Keyframe(NamedTuple):
    frame: int  # its place among the recording's frames
    rgb: np.ndarray  # [h, w, 3], reduced
    surfaces: np.ndarray  # [h, w] of Surface
    waterline: Waterline
    things: list[Thing]

    @classmethod
    def of(cls, frame: int, rgb: np.ndarray, segmentation: Segmentation, lens: Lens) -> "Keyframe":
        surfaces = _surfaces(segmentation)
        return cls(
            frame,
            reduced(rgb, _KEPT_SIDE),
            reduced(surfaces, _KEPT_SIDE, cv2.INTER_NEAREST_EXACT),
            _waterline(rgb, surfaces, lens),
            _things(segmentation, lens),
        )

    def without(self, own_boat: np.ndarray) -> "Keyframe":
        """Without what lies on a mask [h, w] of any size."""
        line = self.waterline
        kept = ~values_at(own_boat, line.fractions_xy)
        line = Waterline(
            line.fractions_xy[kept], line.rays[kept], line.land_rad[kept], line.picture_up
        )
        things = [t for t in self.things if not values_at(own_boat, t.fractions_xy).any()]
        return self._replace(waterline=line, things=things)


def reduced(picture: np.ndarray, longer_side: int, method: int = cv2.INTER_AREA) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = min(1.0, longer_side / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(picture, size, interpolation=method)


def _surfaces(segmentation: Segmentation) -> np.ndarray:
    water = id_of(WATER, segmentation.classes)
    if water is None:
        raise PansrError("the model has no class named water: choose another --model")
    table = np.full(2**16, Surface.LAND, np.uint8)
    table[FIRST_OBSTACLE_SEGMENT:-1] = Surface.THING
    table[water] = Surface.WATER
    if (sky := id_of(SKY, segmentation.classes)) is not None:
        table[sky] = Surface.SKY
    return table[segmentation.panoptic]


def quarter_turns(surfaces: np.ndarray) -> int:
    """How often np.rot90 must turn the picture to bring the sky above the water."""
    sky = np.argwhere(surfaces[::8, ::8] == Surface.SKY)
    water = np.argwhere(surfaces[::8, ::8] == Surface.WATER)
    if not len(sky) or not len(water):
        return 0
    down, right = (sky.mean(0) - water.mean(0)) / surfaces.shape
    return round(np.arctan2(right, -down) / (np.pi / 2)) % 4


def _waterline(rgb: np.ndarray, surfaces: np.ndarray, lens: Lens) -> Waterline:
    turns = quarter_turns(surfaces)
    upright = np.rot90(surfaces, turns)
    columns = np.linspace(2, upright.shape[1] - 3, _WATERLINE_COLUMNS).astype(int)
    strips = upright[:, columns.clip(0, upright.shape[1] - 1)]
    # A speck of "water" on a roof or in a cloud is not the water's edge.
    run = np.ones((max(2, len(strips) // 50), 1), np.uint8)
    is_water = cv2.morphologyEx((strips == Surface.WATER).view(np.uint8), cv2.MORPH_OPEN, run)
    is_water = is_water.view(bool) & (strips == Surface.WATER)
    water_rows = is_water.argmax(0)
    rows = np.arange(len(strips))[:, None]
    is_sky_above = (strips == Surface.SKY) & (rows < water_rows)
    land_rows = np.where(is_sky_above, rows + 1, 0).max(0)
    beyond = strips[water_rows - 1, np.arange(len(columns))]

    def upper_edges(of_rows: np.ndarray) -> np.ndarray:
        fractions = fractions_of(np.column_stack([columns, of_rows - 0.5]), upright.shape)
        for _ in range(turns):
            fractions = np.column_stack([1 - fractions[:, 1], fractions[:, 0]])
        return fractions

    fractions_xy = upper_edges(_snapped(np.rot90(rgb, turns), columns, water_rows))
    rays = rays_at(lens, fractions_xy)
    foot = rays_at(lens, upper_edges(water_rows))
    land_rad = np.linalg.norm(rays_at(lens, upper_edges(land_rows)) - foot, axis=1)
    land_rad[(land_rows == 0) | np.isnan(land_rad)] = np.inf
    kept = (water_rows > 0) & (beyond != Surface.THING) & np.isfinite(rays[:, 0])
    picture_up = np.array([np.sin(turns * np.pi / 2), -np.cos(turns * np.pi / 2), 0])
    return Waterline(fractions_xy[kept], rays[kept], land_rad[kept], picture_up)


def _snapped(rgb: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Moves each first row of water to the picture's own edge nearby: masks are coarser."""
    height, width = rgb.shape[:2]
    reach = max(3, round(_SNAP_REACH * min(height, width)))
    down = np.arange(-reach - 1, reach + 1)
    across = np.arange(-reach // 2, reach // 2 + 1)
    window_rows = (rows[:, None] + down).clip(0, height - 1)
    window_columns = (columns[:, None] + across).clip(0, width - 1)
    profiles = rgb[window_rows[:, :, None], window_columns[:, None, :]].mean(2)
    steps = np.linalg.norm(np.diff(profiles, axis=1), axis=2)
    shifts = down[1:]
    weights = ((steps + _NOISE_STEP) * np.exp(-0.5 * (shifts / (0.7 * reach)) ** 2)) ** 4
    return rows + weights @ shifts / weights.sum(1)


def _things(segmentation: Segmentation, lens: Lens) -> list[Thing]:
    panoptic = segmentation.panoptic
    last_pixel_xy = np.array(panoptic.shape[::-1]) - 1
    buoy = id_of(BUOY, segmentation.classes)
    largest = sorted(segmentation.obstacles, key=lambda obstacle: -obstacle.area_px)
    things = []
    for obstacle in largest[:_MOST_THINGS]:
        if not obstacle.segment_id:
            continue
        mask = (panoptic == obstacle.segment_id).view(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if not contours:
            continue
        outline = max(contours, key=len).reshape(-1, 2)
        if (outline == 0).any() or (outline == last_pixel_xy).any():
            continue
        outline = outline[:: 1 + len(outline) // _MOST_OUTLINE_POINTS]
        fractions_xy = fractions_of(outline, panoptic.shape)
        rays = rays_at(lens, fractions_xy)
        if np.isfinite(rays).all():
            things.append(Thing(obstacle.category.id == buoy, fractions_xy, rays))
    return things
