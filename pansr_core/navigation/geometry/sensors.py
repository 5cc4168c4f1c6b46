"""What the boat has told us about itself, and what follows from that at a picture's time."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import BlindError, NotSetUpError
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.poses import (
    IDENTITY,
    OPTICAL_TO_BODY,
    Pose,
    PoseHistory,
    StaticFrames,
    rotation_of,
)
from pansr_core.navigation.settings import NavigationSettings


class Odometry(NamedTuple):
    frame: str
    pose: Pose  # of the base frame
    velocity: np.ndarray | None


class Sensors:
    def __init__(self, settings: NavigationSettings, boat: "Sensors | None" = None) -> None:
        """Of one camera. Several cameras share the mounts and poses of one `boat`."""
        self.settings = settings
        self.calibration: Calibration | None = None
        self.frames: StaticFrames = boat.frames if boat else StaticFrames()
        self.imu: PoseHistory = boat.imu if boat else PoseHistory()
        self.odom: PoseHistory = boat.odom if boat else PoseHistory()

    def camera_mount(self, frame: str) -> Pose:
        """The optical frame in the base frame."""
        settings = self.settings
        if settings.mount == "parameters":
            rotation = rotation_of(*np.radians(settings.camera_rpy_deg)) @ OPTICAL_TO_BODY
            return Pose(rotation, np.array(settings.camera_xyz_m))
        return self._mount(frame, "camera")

    def attitude(self, time_s: float) -> tuple[str, np.ndarray] | None:
        """Its source and the base frame's rotation in the world, or None if nothing measures it.

        A source that has been heard is never given up quietly for a worse one.
        """
        sources = {"imu": self.imu, "odom": self.odom}
        heard = (name for name, history in sources.items() if history.newest_s is not None)
        source = next(heard, "") if self.settings.attitude == "auto" else self.settings.attitude
        if source not in sources:
            return None
        pose = sources[source].at(time_s)
        newest_s = sources[source].newest_s
        if newest_s is None:
            raise BlindError(f"no orientation has arrived on {source}")
        if pose is None:
            raise BlindError(
                f"stale attitude: {source} has no sample near the image's stamp; its newest is "
                f"{newest_s - time_s:+.1f} s from it, so it has stopped or has another clock"
            )
        mount = self._imu_mount() if source == "imu" else self._odom_mount()
        return source, pose.rotation @ mount.rotation.T

    def odometry(self, time_s: float) -> Odometry | None:
        pose = self.odom.at(time_s)
        if pose is None:
            return None
        try:
            base = pose.then(self._odom_mount().inverse())
        except NotSetUpError:
            return None  # tracks are then relative, and say so
        return Odometry(self.odom.parent, base, self.odom.velocity_at(time_s))

    def _imu_mount(self) -> Pose:
        if self.settings.mount == "parameters":
            return Pose(rotation_of(*np.radians(self.settings.imu_rpy_deg)), np.zeros(3))
        return self._mount(self.imu.child, "IMU") if self.imu.child else IDENTITY

    def _odom_mount(self) -> Pose:
        return self._mount(self.odom.child, "odometry") if self.odom.child else IDENTITY

    def _mount(self, frame: str, sensor: str) -> Pose:
        pose = self.frames.pose(frame, self.settings.base_frame)
        if pose is None:
            raise NotSetUpError(
                f"/tf_static does not connect the {sensor}'s frame '{frame}' to "
                f"'{self.settings.base_frame}': publish that, or set mount or base_frame"
            )
        return pose
