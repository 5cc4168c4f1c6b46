"""The own boat, which carries the camera."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, Pose, rotation_of
from pansr_core.simulation.scene import Camera

CAMERA_MOUNT = Pose(OPTICAL_TO_BODY, np.array([0.0, 0, 2]))  # in a base frame at the waterline


class Boat(NamedTuple):
    time_s: float
    position_m: tuple[float, float] = (0, 0)
    heading_rad: float = 0
    rocking_rad: float = 0  # the amplitude of roll and of pitch

    @property
    def angles_rad(self) -> tuple[float, float, float]:
        roll, pitch = self.rocking_rad * np.sin(np.array([1.7, 1.1]) * self.time_s)
        return roll, pitch, self.heading_rad

    @property
    def pose(self) -> Pose:
        return Pose(rotation_of(*self.angles_rad), np.array([*self.position_m, 0]))

    def camera(self, width: int, height: int) -> Camera:
        (x, y, z) = self.pose.then(CAMERA_MOUNT).position
        (roll, pitch, yaw) = self.angles_rad
        return Camera(
            width, height, position_m=(x, y, z), roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw
        )


def calibration_of(camera: Camera) -> Calibration:
    projection = np.column_stack([camera.matrix, np.zeros(3)])
    return Calibration(
        camera.width, camera.height, tuple(camera.matrix.flat), p=tuple(projection.flat)
    )
