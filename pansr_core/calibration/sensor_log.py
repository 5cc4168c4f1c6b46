"""Samples the sensors on an even grid as a bag is read, since they remember only a short while."""

from contextlib import suppress

import numpy as np

from pansr_core.navigation.faults import NoScanError
from pansr_core.navigation.geometry.poses import Pose, heading_of, levelling, rotation_of
from pansr_core.navigation.geometry.sensors import Sensors

STEP_S = 0.01
_ODOMETRY_STEPS = 5
_LAG_S = 0.3  # behind the newest sample, so that slower sensors have caught up
_HISTORY_S = 2.5  # before the first frame
_MOST_STEPS = 15_000  # even if a clock jumps


class SensorLog:
    """Each record maps a step of the grid to a value, and lacks the steps that had none."""

    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors
        self.start_s: float | None = None
        self.steps = 0
        # The sensor's own frame in the world, but for the odometry, which is of the base frame.
        self.rotations: dict[str, dict[int, np.ndarray]] = {
            source: {} for source in ("imu", "odom", "accelerometer")
        }
        self.has_gyro = False
        self.places: dict[int, np.ndarray] = {}  # x and y in metres, heading, epoch
        self.gimbal: dict[int, Pose] = {}  # the optical frame in the base frame, once it has moved

    def newest_s(self) -> float | None:
        sensors = self._sensors
        times_s = (
            history.newest_s for history in (sensors.imu, sensors.accelerometer, sensors.odom)
        )
        return next((time_s for time_s in times_s if time_s is not None), None)

    def catch_up(self, camera_frame: str, is_last: bool = False) -> None:
        newest_s = self.newest_s()
        if newest_s is None:
            return
        if self.start_s is None:
            self.start_s = newest_s - _HISTORY_S
        is_on_gimbal = self._is_on_gimbal(camera_frame)
        until_s = newest_s if is_last else newest_s - _LAG_S
        while self._next_s <= until_s and self.steps < _MOST_STEPS:
            self._sample_attitude(self._next_s)
            self._sample_odometry(self._next_s)
            if is_on_gimbal:
                with suppress(NoScanError):
                    self.gimbal[self.steps] = self._sensors.camera_mount(camera_frame, self._next_s)
            self.steps += 1

    @property
    def _next_s(self) -> float:
        return (self.start_s or 0) + self.steps * STEP_S

    def _is_on_gimbal(self, camera_frame: str) -> bool:
        settings = self._sensors.settings
        route = self._sensors.frames.route(camera_frame, settings.base_frame)
        return settings.mount == "tf" and route is not None and route.has_moved

    def _sample_attitude(self, time_s: float) -> None:
        sensors = self._sensors
        if sensors.imu.is_planar is False:
            if pose := sensors.imu.at(time_s):
                self.rotations["imu"][self.steps] = pose.rotation
        elif sensors.settings.use_accelerometer and (gravity := sensors.accelerometer.at(time_s)):
            self.has_gyro = gravity.heading_rad is not None
            heading = rotation_of(0, 0, gravity.heading_rad or 0)
            self.rotations["accelerometer"][self.steps] = heading @ levelling(gravity.up)

    def _sample_odometry(self, time_s: float) -> None:
        sensors = self._sensors
        may_be_the_attitude = (
            sensors.imu.is_planar is not False or sensors.settings.attitude == "odom"
        )
        if self.steps % _ODOMETRY_STEPS and not may_be_the_attitude:
            return
        if odometry := sensors.odometry(time_s):
            pose = odometry.pose
            heading_rad = heading_of(pose.rotation)
            self.places[self.steps] = np.array([*pose.position[:2], heading_rad, odometry.epoch])
            if not sensors.odom.is_planar:
                self.rotations["odom"][self.steps] = pose.rotation
