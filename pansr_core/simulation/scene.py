"""What there is to see. World axes: x and y along the water, z up, in metres."""

from dataclasses import dataclass

import numpy as np

from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, rotation_of
from pansr_core.structures.classes import Category

Colour = tuple[float, float, float]  # RGB from 0 to 255


@dataclass(frozen=True)
class Camera:
    """A pinhole camera. Angles follow REP 103: positive pitch looks down, positive yaw to port."""

    width: int = 512
    height: int = 384
    field_of_view_rad: float = np.radians(70)  # across
    position_m: tuple[float, float, float] = (0, 0, 2)
    roll_rad: float = 0
    pitch_rad: float = 0
    yaw_rad: float = 0

    @property
    def matrix(self) -> np.ndarray:
        """CameraInfo's K: pixel centres lie at whole numbers."""
        focal = self.width / 2 / np.tan(self.field_of_view_rad / 2)
        centre_x = (self.width - 1) / 2
        centre_y = (self.height - 1) / 2
        return np.array([[focal, 0, centre_x], [0, focal, centre_y], [0, 0, 1]])

    @property
    def pixel_to_ray(self) -> np.ndarray:
        """Turns (column, row, 1) into a direction in the world."""
        attitude = rotation_of(self.roll_rad, self.pitch_rad, self.yaw_rad)
        return attitude @ OPTICAL_TO_BODY @ np.linalg.inv(self.matrix)


@dataclass(frozen=True, eq=False)
class Part:
    """The convex hull of some points, in its body's frame."""

    corners_m: np.ndarray  # [N, 3]
    colour: Colour


@dataclass(frozen=True)
class Body:
    """A floating thing that keeps its course."""

    category: Category
    parts: tuple[Part, ...]
    position_m: tuple[float, float]
    heading_rad: float = 0
    velocity_mps: tuple[float, float] = (0, 0)

    def position_at(self, time_s: float) -> np.ndarray:
        return np.add(self.position_m, np.multiply(self.velocity_mps, time_s))


@dataclass(frozen=True)
class Shore:
    """A straight stretch of land, as an upright silhouette."""

    start_m: tuple[float, float]
    end_m: tuple[float, float]
    height_m: float
    colour: Colour = (70, 90, 60)
    roughness: float = 0.6  # 0 is a quay, 1 is hills


@dataclass(frozen=True)
class Weather:
    zenith: Colour = (85, 135, 205)
    horizon: Colour = (205, 218, 230)
    deep_water: Colour = (25, 65, 85)
    clouds: float = 0.5
    waves: float = 0.5
    visibility_m: float = 2500
    sun_bearing_rad: float = 2.4
    seed: int = 0  # of the patterns of clouds, waves and land


@dataclass(frozen=True)
class Scene:
    bodies: tuple[Body, ...] = ()
    shores: tuple[Shore, ...] = ()
    weather: Weather = Weather()
