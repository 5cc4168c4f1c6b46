"""The camera above the water at one moment.

The level frame lies on the water below the camera: x along the boat's heading, y to port, z up.
"""

from dataclasses import dataclass, replace

import numpy as np

from pansr_core.navigation.faults import BlindError, NotSetUpError
from pansr_core.navigation.geometry.attitude_sources import Attitude
from pansr_core.navigation.geometry.mounts import CameraMount
from pansr_core.navigation.geometry.poses import IDENTITY, Pose, levelling
from pansr_core.navigation.geometry.settings import GeometrySettings

# The usable range ends where the depression is this many standard deviations of its error.
_LEAST_DEPRESSION = 4
_MARGIN = 2  # standard deviations by which free water is cut short
_LEAST_HEIGHT_M = 0.05


@dataclass(frozen=True, eq=False)
class CameraPose:
    source: str  # of roll and pitch: imu, odom, horizon, accelerometer or fixed
    camera_to_level: np.ndarray  # [3, 3]
    height_m: float
    level_in_base: Pose
    pixel_rad: float
    error_rad: float  # the standard deviation of a depression
    usable_range_m: float
    aside_m: float = 0  # how far the mount is from the base frame's vertical, at rest
    base_frame: str = ""  # as /tf spells it, with the robot's prefix
    level_in_image_frame: Pose = IDENTITY  # in the frame that the image names, as /tf has it

    @classmethod
    def of(
        cls, attitude: Attitude, mount: CameraMount, pixel_rad: float, settings: GeometrySettings
    ) -> "CameraPose":
        position = mount.pose.position
        resting_height_m = position[2] - settings.water_z
        if resting_height_m < _LEAST_HEIGHT_M:
            raise NotSetUpError(
                f"the camera is {resting_height_m:.2f} m above the water: set its mount and water_z"
            )
        tilt = levelling(attitude.up)
        x, y, z = tilt @ position
        if z - settings.water_z < _LEAST_HEIGHT_M:
            raise BlindError(f"by the attitude from {attitude.source}, the camera is under water")
        error_rad = float(np.hypot(attitude.error_rad, pixel_rad))
        usable_m = resting_height_m / np.tan(min(_LEAST_DEPRESSION * error_rad, 1.5))
        # Whole metres, so that it stays put for the planners and is exact in their centimetres.
        usable_m = float(np.floor(min(usable_m, settings.max_range_m)))
        level = Pose(tilt.T, tilt.T @ (x, y, settings.water_z))
        return cls(
            source=attitude.source,
            camera_to_level=tilt @ mount.pose.rotation,
            height_m=z - settings.water_z,
            level_in_base=level,
            pixel_rad=pixel_rad,
            error_rad=error_rad,
            usable_range_m=usable_m,
            aside_m=float(np.hypot(*position[:2])),
            base_frame=mount.base_frame,
            level_in_image_frame=mount.named_pose.inverse().then(level),
        )

    def without_ranges(self) -> "CameraPose":
        """For an attitude that is known to be wrong: it still gives bearings."""
        return replace(self, usable_range_m=0.0)

    @property
    def below_camera_m(self) -> np.ndarray:
        """Where the level frame lies, from the water below the base frame, in its own axes."""
        return (self.level_in_base.rotation.T @ self.level_in_base.position)[:2]

    def angles(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bearing [N], and depression [N] below the horizon in radians, of optical rays [3, N]."""
        x, y, z = self.camera_to_level.astype(np.float32) @ rays
        return np.arctan2(y, x), np.arcsin(np.clip(-z, -1, 1))

    def range_m(self, depression: np.ndarray) -> np.ndarray:
        """Where a ray meets the water; enormous if it does not."""
        return self.height_m / np.tan(np.clip(depression, 1e-9, 1.57))

    @property
    def _margin_rad(self) -> float:
        return self.pixel_rad + _MARGIN * self.error_rad

    def nearest_range_m(self, depression: np.ndarray) -> np.ndarray:
        """The near end of the error interval, for the lower edge of a pixel."""
        return self.range_m(depression + self._margin_rad)

    def may_be_in_range(self, rays: np.ndarray) -> np.ndarray:
        """Whether that near end is usable, without working out the angles."""
        least = np.arctan2(self.height_m, self.usable_range_m) - self._margin_rad
        return -self.camera_to_level[2].astype(np.float32) @ rays > np.float32(np.sin(least))

    def rays_to_water(self, bearings: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
        """Optical unit rays [3, R, N] for bearings [N] and ranges [R, 1]."""
        slopes = self.height_m / ranges_m
        ahead, port, up = self.camera_to_level[:, :, None, None]
        rays = ahead * np.cos(bearings) + port * np.sin(bearings) - up * slopes
        return rays / np.hypot(1, slopes)


def wrapped(angles: np.ndarray) -> np.ndarray:
    """Radians, into the range from -π to π."""
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))
