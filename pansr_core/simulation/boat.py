"""The own boat, which carries the camera."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.gravity import GRAVITY_MPS2
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, Pose, rotation_of
from pansr_core.simulation.scene import Camera

CAMERA_MOUNT = Pose(OPTICAL_TO_BODY, np.array([0.0, 0, 2]))  # in a base frame at the waterline
_ROCKING_RATES = np.array([1.7, 1.1])  # of roll and of pitch, in rad/s


class Boat(NamedTuple):
    """Its state at one time. The rates only feed the IMU."""

    time_s: float
    position_m: tuple[float, float] = (0, 0)
    heading_rad: float = 0
    rocking_rad: float = 0  # the amplitude of roll and of pitch
    turn_rate: float = 0  # in rad/s
    acceleration_mps2: tuple[float, float] = (0, 0)  # in the world's axes

    @property
    def angles_rad(self) -> tuple[float, float, float]:
        """Roll, pitch and heading."""
        roll, pitch = self.rocking_rad * np.sin(_ROCKING_RATES * self.time_s)
        return roll, pitch, self.heading_rad

    @property
    def pose(self) -> Pose:
        """Of the base frame in the world."""
        return Pose(rotation_of(*self.angles_rad), np.array([*self.position_m, 0]))

    @property
    def angular_velocity(self) -> np.ndarray:
        """[3] in rad/s: what a gyro reads in the base frame."""
        roll, pitch, _ = self.angles_rad
        rates = self.rocking_rad * _ROCKING_RATES * np.cos(_ROCKING_RATES * self.time_s)
        roll_axis = np.array([1.0, 0, 0])
        pitch_axis = rotation_of(roll, 0, 0)[1]
        vertical = rotation_of(roll, pitch, 0)[2]
        return rates[0] * roll_axis + rates[1] * pitch_axis + self.turn_rate * vertical

    @property
    def specific_force_mps2(self) -> np.ndarray:
        """[3]: what an accelerometer reads at the base frame."""
        return self.pose.rotation.T @ (*self.acceleration_mps2, GRAVITY_MPS2)

    def camera(self, width: int, height: int) -> Camera:
        x, y, z = self.pose.then(CAMERA_MOUNT).position
        roll, pitch, yaw = self.angles_rad
        return Camera(
            width, height, position_m=(x, y, z), roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw
        )


def calibration_of(camera: Camera) -> Calibration:
    projection = np.column_stack([camera.matrix, np.zeros(3)])
    return Calibration(
        camera.width, camera.height, tuple(camera.matrix.flat), p=tuple(projection.flat)
    )
