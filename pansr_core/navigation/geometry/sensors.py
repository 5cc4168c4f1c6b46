"""What the boat has told us about itself, and what follows from that at a picture's time."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import BlindError, NoScanError
from pansr_core.navigation.geometry.ego_state import ON_BOARD, EgoState
from pansr_core.navigation.geometry.frames import FrameTree
from pansr_core.navigation.geometry.gravity import Gravity, GravityFilter
from pansr_core.navigation.geometry.jumps import BoatHistory, Epoch
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.mounts import find_camera_mount, find_sensor_mount
from pansr_core.navigation.geometry.poses import VELOCITY_SPAN_S, Pose, heading_of, rotation_of
from pansr_core.navigation.settings import NavigationSettings


class Odometry(NamedTuple):
    frame: str
    pose: Pose  # of the base frame
    velocity: np.ndarray | None  # [3] in m/s
    epoch: int = 0


class Sensors:
    """One thread may add to the histories while another reads them."""

    def __init__(self, settings: NavigationSettings, boat: "Sensors | None" = None) -> None:
        """Of one camera. Several cameras share the mounts and poses of one `boat`."""
        self.settings = settings
        self.calibration: Calibration | None = None
        self.frames: FrameTree = boat.frames if boat else FrameTree()
        self.imu: BoatHistory = boat.imu if boat else BoatHistory()
        self.odom: BoatHistory = boat.odom if boat else BoatHistory()
        self.accelerometer: GravityFilter = boat.accelerometer if boat else GravityFilter()

    def camera_mount(self, frame: str, time_s: float = 0) -> Pose:
        """The optical frame in the base frame. The time matters only on a gimbal."""
        return find_camera_mount(self.frames, frame, time_s, self.settings).pose

    def history(self, source: str) -> BoatHistory:
        return self.imu if source == "imu" else self.odom

    def attitude(self, time_s: float) -> tuple[str, np.ndarray] | None:
        """The first source that has been heard, and what it says, unchecked; or else None."""
        source: str = self.settings.attitude
        if source == "auto":
            heard = [name for name in ("imu", "odom") if self.history(name).newest]
            source = heard[0] if heard else ""
        return (source, self.orientation(source, time_s)) if source in ("imu", "odom") else None

    def orientation(self, source: str, time_s: float) -> np.ndarray:
        """[3, 3]: the base frame's rotation in the world, by `imu` or `odom`."""
        history = self.history(source)
        newest_s = history.newest_s
        if newest_s is None:
            raise BlindError(f"no orientation has arrived on {source}")
        pose = history.at(time_s)
        if pose is None:
            raise BlindError(
                f"stale attitude: {source} has no sample near the image's stamp; its newest is "
                f"{newest_s - time_s:+.1f} s from it, so it has stopped or has another clock"
            )
        return pose.rotation @ self._mount(source, time_s).rotation.T

    def gravity(self, time_s: float) -> Gravity | None:
        """In the base frame, by the accelerometer and the gyro."""
        gravity = self.accelerometer.at(time_s) if self.settings.use_accelerometer else None
        if gravity is None:
            return None
        try:
            return gravity._replace(up=self._mount("imu", time_s).rotation @ gravity.up)
        except NoScanError:
            return None

    def odometry(self, time_s: float) -> Odometry | None:
        if self.odom.bracket(time_s) is None:
            return None
        epoch = self.odom.epoch_at(time_s, self._imu_turns)
        pose = self.odom.at(_clear_of_jump(self.odom, epoch, time_s))
        try:
            mount = self._mount("odom", time_s)
        except NoScanError:
            return None  # tracks are then relative, and say so
        if pose is None:
            return None
        spans_jump = time_s - VELOCITY_SPAN_S < epoch.since_s
        velocity = None if spans_jump else self.odom.velocity_at(time_s)
        return Odometry(self.odom.parent, pose.then(mount.inverse()), velocity, epoch.number)

    def ego_state(self, time_s: float) -> EgoState | None:
        """The base frame's place and heading by the odometry, or else its heading by the IMU."""
        if odometry := self.odometry(time_s):
            velocity = np.full(2, np.nan) if odometry.velocity is None else odometry.velocity[:2]
            heading_rad = heading_of(odometry.pose.rotation)
            position_m = odometry.pose.position[:2]
            frame = odometry.frame or "odom"
            return EgoState(frame, heading_rad, position_m, velocity, odometry.epoch)

        epoch = self.imu.epoch_at(time_s, self._gyro_turns)
        imu_heading_rad = self._imu_heading_rad(_clear_of_jump(self.imu, epoch, time_s))
        if imu_heading_rad is None:
            return None
        # A gap in the odometry is no jump, so its epoch carries over.
        number = epoch.number + self.odom.epoch_at(time_s, self._imu_turns).number
        return ON_BOARD._replace(heading_rad=imu_heading_rad, epoch=number)

    def _imu_heading_rad(self, time_s: float) -> float | None:
        """The gyro's, where the orientation is missing, a placeholder or in other axes."""
        gravity = self.gravity(time_s)
        by_gyro = gravity.heading_rad if gravity and gravity.up[2] > 0 else None
        try:
            rotation = self.orientation("imu", time_s)
        except NoScanError:
            return by_gyro
        if rotation[2, 2] < 0 or (gravity and gravity.up[2] < 0):
            return by_gyro
        newest = self.imu.newest
        is_placeholder = self.imu.is_planar and newest and newest[1][:4] == (0, 0, 0, 1)
        if is_placeholder and by_gyro is not None:
            return by_gyro
        return heading_of(rotation)

    def _gyro_turns(self, before_s: float, after_s: float) -> list[float]:
        before = self.accelerometer.at(before_s)
        after = self.accelerometer.at(after_s)
        if not (before and after) or before.heading_rad is None or after.heading_rad is None:
            return []
        return [after.heading_rad - before.heading_rad]

    def _imu_turns(self, before_s: float, after_s: float) -> list[float]:
        turns = self._gyro_turns(before_s, after_s)
        before = self.imu.at(before_s)
        after = self.imu.at(after_s)
        if before and after:
            turns.append(heading_of(after.rotation @ before.rotation.T))
        return turns

    def _mount(self, source: str, time_s: float) -> Pose:
        settings = self.settings
        if source == "imu" and settings.mount == "parameters":
            return Pose(rotation_of(*np.radians(settings.imu_rpy_deg)), np.zeros(3))
        sensor = "IMU" if source == "imu" else "odometry"
        frame = self.history(source).child
        return find_sensor_mount(self.frames, frame, settings.base_frame, time_s, sensor)


def _clear_of_jump(history: BoatHistory, epoch: Epoch, time_s: float) -> float:
    """The time to look up, so that nothing is interpolated or extrapolated across a jump."""
    if history.newest_s == epoch.since_s and history.bracket(time_s):
        return epoch.since_s
    return max(time_s, epoch.since_s)
