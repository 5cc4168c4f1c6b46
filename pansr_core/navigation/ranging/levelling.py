"""Moves a sensor's returns to a picture's time and level frame."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import BlindError, NotSetUpError
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.mounts import find_sensor_mount
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, Pose, levelling, rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.ranging.range_sensors import Reading, Returns

_LEAST_HEIGHT_M = 0.05


class Exposure(NamedTuple):
    """The picture that the returns are for."""

    time_s: float
    frame_id: str
    view: CameraPose


def range_sensor_mount(sensors: Sensors, name: str, reading: Reading, exposure: Exposure) -> Pose:
    """The reading's frame in the base frame. `name` is lidar or depth."""
    settings = sensors.settings
    frame = reading.frame_id
    is_camera_frame = frame == exposure.frame_id
    if is_camera_frame and (name == "depth" or settings.mount == "parameters"):
        return sensors.camera_mount(frame, exposure.time_s)
    if settings.mount == "tf" or frame.lstrip("/") == settings.base_frame:
        if not frame:
            raise NotSetUpError("its messages have no frame_id: set one, or use mount parameters")
        mount = find_sensor_mount(sensors.frames, frame, settings.base_frame, reading.stamp_s, name)
        # Simulators name the body frame, in which the image's y axis would point to port.
        if name == "depth" and mount.rotation[2, 2] > 0.5:
            return mount.then(Pose(OPTICAL_TO_BODY, np.zeros(3)))
        return mount

    if name == "lidar":
        position = np.array(settings.lidar_xyz_m)
        rotation = rotation_of(*np.radians(settings.lidar_rpy_deg))
    else:
        position = np.array(settings.depth_xyz_m)
        rotation = rotation_of(*np.radians(settings.depth_rpy_deg)) @ OPTICAL_TO_BODY
    if not position.any() or position[2] - settings.water_z < _LEAST_HEIGHT_M:
        raise NotSetUpError(f"its mount is unset or under water: set {name}_xyz_m and water_z")
    return Pose(rotation, position)


def levelled(
    returns: Returns, time_s: float, mount: Pose, sensors: Sensors, exposure: Exposure
) -> np.ndarray:
    """[3, N] float32 in the exposure's level frame, of returns that are stamped `time_s`."""
    delays_s = returns.delays_s
    if delays_s is None:
        return _moved(_base_in_level(time_s, sensors, exposure).then(mount), returns.xyz_m)

    # The boat rolls on during a sweep, by about a degree, and evenly enough to interpolate.
    first_s = float(delays_s.min())
    last_s = float(delays_s.max())
    first = _base_in_level(time_s + first_s, sensors, exposure).then(mount)
    last = _base_in_level(time_s + last_s, sensors, exposure).then(mount)
    change = Pose(last.rotation - first.rotation, last.position - first.position)
    xyz_m = _moved(change, returns.xyz_m)
    xyz_m *= (delays_s - first_s) / max(last_s - first_s, 1e-6)
    xyz_m += _moved(first, returns.xyz_m)
    return xyz_m


def _moved(pose: Pose, xyz_m: np.ndarray) -> np.ndarray:
    moved = pose.rotation.astype(np.float32) @ xyz_m
    moved += pose.position.astype(np.float32)[:, None]
    return moved


def _base_in_level(time_s: float, sensors: Sensors, exposure: Exposure) -> Pose:
    """The base frame as it was at `time_s`, as far as anything has measured its motion."""
    view = exposure.view
    at_exposure = view.level_in_base.inverse()
    rotation = at_exposure.rotation
    position = at_exposure.position
    if view.source in ("imu", "odom"):
        try:
            tilt_now = levelling(sensors.orientation(view.source, exposure.time_s)[2])
            tilt_then = levelling(sensors.orientation(view.source, time_s)[2])
            rotation = rotation @ tilt_now.T @ tilt_then
        except BlindError:
            pass  # the sweep ends after the newest attitude, so the exposure's has to do

    now = sensors.ego_state(exposure.time_s)
    then = sensors.ego_state(time_s)
    if now and then and (now.frame, now.epoch) == (then.frame, then.epoch):
        turn_rad = (then.heading_rad or 0) - (now.heading_rad or 0)
        rotation = rotation_of(0, 0, turn_rad) @ rotation
        travel_m = now.rotation.T @ (then.position_m - now.position_m)
        position = position + np.append(travel_m, 0)
    return Pose(rotation, position)
