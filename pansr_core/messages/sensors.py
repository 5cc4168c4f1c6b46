"""CameraInfo, Imu, Odometry and TFMessage into `Sensors`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from pansr_core.navigation.geometry.jumps import BoatHistory
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.poses import Quaternion, Vector, is_usable
from pansr_core.navigation.geometry.sensors import Sensors

_NOT_MEASURED = -1  # as the first entry of a covariance
_LEAST_MEASURED_TILT = 1e-9  # in a quaternion's x and y
_ZEROS = (0.0, 0.0, 0.0)


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def camera_info_topic(image_topic: str) -> str:
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def _quaternion(value: Any) -> tuple[float, ...]:
    return value.x, value.y, value.z, value.w


def _vector(value: Any) -> tuple[float, ...]:
    return value.x, value.y, value.z


def read_camera_info(sensors: Sensors, message: Any) -> None:
    names = "kdrp" if hasattr(message, "k") else "KDRP"  # ROS 2 or ROS 1
    arrays = {name.lower(): tuple(map(float, getattr(message, name))) for name in names}
    roi = (message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height)
    binning = (message.binning_x, message.binning_y)
    sensors.calibration = Calibration(
        width=message.width,
        height=message.height,
        distortion_model=message.distortion_model,
        binning=binning,
        roi=roi,
        **arrays,
    )


def _add_pose(
    history: BoatHistory, time_s: float, quaternion: Quaternion, position: Vector
) -> None:
    if not is_usable(quaternion, position):
        return
    # Drivers that measure no roll and pitch send zeros for them, without saying so.
    is_level = math.hypot(*quaternion[:2]) < _LEAST_MEASURED_TILT
    history.is_planar = is_level and history.is_planar is not False
    history.add(time_s, quaternion, position)


def read_imu(sensors: Sensors, message: Any) -> None:
    time_s = seconds(message.header.stamp)
    sensors.imu.child = message.header.frame_id
    orientation = _quaternion(message.orientation)
    has_orientation = message.orientation_covariance[0] != _NOT_MEASURED
    if has_orientation:
        _add_pose(sensors.imu, time_s, orientation, _ZEROS)
    if message.linear_acceleration_covariance[0] != _NOT_MEASURED:
        has_gyro = message.angular_velocity_covariance[0] != _NOT_MEASURED
        sensors.accelerometer.add(
            time_s,
            _vector(message.linear_acceleration),
            _vector(message.angular_velocity) if has_gyro else _ZEROS,
            orientation if has_orientation and is_usable(orientation, _ZEROS) else None,
        )


def read_odometry(sensors: Sensors, message: Any) -> None:
    pose = message.pose.pose
    sensors.odom.parent = message.header.frame_id
    sensors.odom.child = message.child_frame_id
    time_s = seconds(message.header.stamp)
    _add_pose(sensors.odom, time_s, _quaternion(pose.orientation), _vector(pose.position))


def read_static_transforms(sensors: Sensors, message: Any) -> None:
    for link in message.transforms:
        rotation = _quaternion(link.transform.rotation)
        translation = _vector(link.transform.translation)
        sensors.frames.add(link.header.frame_id, link.child_frame_id, rotation, translation)


def read_transforms(sensors: Sensors, message: Any) -> None:
    level_frame = sensors.settings.level_frame
    for link in message.transforms:
        child = link.child_frame_id
        if child == level_frame or child.startswith(f"{level_frame}_"):
            continue  # the node's own
        rotation = _quaternion(link.transform.rotation)
        translation = _vector(link.transform.translation)
        time_s = seconds(link.header.stamp)
        sensors.frames.add_stamped(time_s, link.header.frame_id, child, rotation, translation)


class SensorInput(NamedTuple):
    kind: str  # the message type
    read: Callable[[Sensors, Any], None]


# By the topic's name before remapping.
SENSOR_INPUTS = {
    "camera_info": SensorInput("sensor_msgs/CameraInfo", read_camera_info),
    "imu": SensorInput("sensor_msgs/Imu", read_imu),
    "odom": SensorInput("nav_msgs/Odometry", read_odometry),
    "/tf_static": SensorInput("tf2_msgs/TFMessage", read_static_transforms),
    "/tf": SensorInput("tf2_msgs/TFMessage", read_transforms),
}
