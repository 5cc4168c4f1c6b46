"""CameraInfo, Imu, Odometry and TFMessage into `Sensors`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.sensors import Sensors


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
    k, d, r, p = (tuple(map(float, getattr(message, name))) for name in names)
    roi = (message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height)
    binning = (message.binning_x, message.binning_y)
    sensors.calibration = Calibration(
        message.width, message.height, k, message.distortion_model, d, r, p, binning, roi
    )


def read_imu(sensors: Sensors, message: Any) -> None:
    if message.orientation_covariance[0] != -1:  # which says that it has no orientation
        sensors.imu.child = message.header.frame_id
        sensors.imu.add(seconds(message.header.stamp), _quaternion(message.orientation))


def read_odometry(sensors: Sensors, message: Any) -> None:
    history = sensors.odom
    pose = message.pose.pose
    history.parent = message.header.frame_id
    history.child = message.child_frame_id
    history.add(
        seconds(message.header.stamp), _quaternion(pose.orientation), _vector(pose.position)
    )


def read_static_transforms(sensors: Sensors, message: Any) -> None:
    for link in message.transforms:
        pose = _quaternion(link.transform.rotation), _vector(link.transform.translation)
        sensors.frames.add(link.header.frame_id, link.child_frame_id, *pose)


class SensorInput(NamedTuple):
    kind: str  # the message type
    read: Callable[[Sensors, Any], None]


# By the topic's name before remapping.
SENSOR_INPUTS = {
    "camera_info": SensorInput("sensor_msgs/CameraInfo", read_camera_info),
    "imu": SensorInput("sensor_msgs/Imu", read_imu),
    "odom": SensorInput("nav_msgs/Odometry", read_odometry),
    "/tf_static": SensorInput("tf2_msgs/TFMessage", read_static_transforms),
}
