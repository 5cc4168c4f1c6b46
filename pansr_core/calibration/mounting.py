"""Where the camera and the IMU were believed to be, before the calibration."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pansr_core.calibration.rays import rpy_of
from pansr_core.calibration.sensor_log import SensorLog
from pansr_core.navigation.faults import NoScanError
from pansr_core.navigation.geometry.mounts import find_camera_mount, find_sensor_mount
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.pipeline.parameters import Parameters

UNCORRECTED = {"camera_correction_rpy_deg": (0.0, 0.0, 0.0), "camera_height_m": 0.0}
_LEAST_HEIGHT_M = 0.05
_LEAST_IMU_TURN_RAD = np.radians(10)
_LEAST_ROCKING_RAD = np.radians(0.3)


class Mounting(NamedTuple):
    """The camera's carrier is the base frame; on a gimbal, it is the camera's frame by /tf."""

    origin: str  # tf, gimbal, parameters, or nothing
    base_frame: str  # as /tf spells it
    uncorrected: np.ndarray  # [3, 3]: the camera's body frame in the carrier's, by its origin
    rpy_rad: np.ndarray  # [3]: the same with camera_correction_rpy_deg
    xyz_m: np.ndarray  # [3] in the base frame
    height_m: float | None  # above the water
    imu: np.ndarray  # [3, 3]: the IMU in the base frame
    imu_origin: str  # tf, parameters, odometry, or nothing


def find_mounting(
    sensors: Sensors, log: SensorLog, camera_frame: str, parameters: Parameters, has_angles: bool
) -> Mounting:
    """`has_angles` is whether the parameters name camera_rpy_deg."""
    time_s = log.newest_s() or 0
    route = sensors.frames.route(camera_frame, parameters.base_frame)
    is_on_tf = parameters.mount == "tf" and route is not None
    plain = parameters.model_copy(
        update=UNCORRECTED | {"mount": "tf" if is_on_tf else "parameters"}
    )
    if log.gimbal and route:
        origin = "gimbal"
        base_frame = route.base
        uncorrected = np.eye(3)
        xyz_m = np.mean([pose.position for pose in log.gimbal.values()], axis=0)
    else:
        mount = find_camera_mount(sensors.frames, camera_frame, time_s, plain)
        origin = "tf" if is_on_tf else "parameters" if has_angles else "nothing"
        base_frame = mount.base_frame
        uncorrected = mount.pose.rotation @ OPTICAL_TO_BODY.T
        xyz_m = mount.pose.position.astype(float)

    height_m = parameters.camera_height_m or xyz_m[2] - parameters.water_z
    xyz_m[2] = parameters.water_z + height_m
    correction = rotation_of(*np.radians(parameters.camera_correction_rpy_deg))
    return Mounting(
        origin,
        base_frame,
        uncorrected,
        rpy_of(uncorrected @ correction),
        xyz_m,
        height_m if height_m >= _LEAST_HEIGHT_M else None,
        *_imu_mount(sensors, log, parameters, time_s),
    )


def _imu_mount(
    sensors: Sensors, log: SensorLog, parameters: Parameters, time_s: float
) -> tuple[np.ndarray, str]:
    if parameters.mount == "tf" and sensors.imu.child:
        with suppress(NoScanError):
            frame = sensors.imu.child
            pose = find_sensor_mount(sensors.frames, frame, parameters.base_frame, time_s, "IMU")
            return pose.rotation, "tf"
    if any(parameters.imu_rpy_deg):
        return rotation_of(*np.radians(parameters.imu_rpy_deg)), "parameters"
    by_odometry = _imu_mount_by_odometry(log)
    return (np.eye(3), "nothing") if by_odometry is None else (by_odometry, "odometry")


def _imu_mount_by_odometry(log: SensorLog) -> np.ndarray | None:
    """For an IMU that is plainly not aligned with the boat, where the odometry rocks with it."""
    steps = sorted(log.rotations["imu"].keys() & log.rotations["odom"].keys())
    if len(steps) < 20:
        return None
    base_ups = np.array([log.rotations["odom"][step][2] for step in steps])
    imu_ups = np.array([log.rotations["imu"][step][2] for step in steps])
    rocking_rad = np.linalg.norm(base_ups.std(0))
    if rocking_rad < _LEAST_ROCKING_RAD or np.linalg.norm(imu_ups.std(0)) < _LEAST_ROCKING_RAD:
        return None
    rotation, misfit = Rotation.align_vectors(base_ups, imu_ups)
    fits = misfit / np.sqrt(len(steps)) < rocking_rad / 3
    return rotation.as_matrix() if fits and rotation.magnitude() > _LEAST_IMU_TURN_RAD else None
