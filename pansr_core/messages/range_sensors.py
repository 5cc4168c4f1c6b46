"""PointCloud2, depth images and their CameraInfo into `RangeSensors`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pansr_core.messages.depth_images import decode_depth
from pansr_core.messages.point_clouds import decode_cloud
from pansr_core.messages.sensors import read_camera_info, seconds
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.ranging.range_sensors import RangeSensors, Reading
from pansr_core.navigation.settings import NavigationSettings

_DEFAULTS = NavigationSettings()


def read_points(sensors: RangeSensors, message: Any) -> None:
    stamp_s = seconds(message.header.stamp)
    reading = Reading(stamp_s, message.header.frame_id, lambda: decode_cloud(message, stamp_s))
    sensors.lidar.add(reading)


def read_depth(sensors: RangeSensors, message: Any) -> None:
    reading = Reading(
        seconds(message.header.stamp),
        message.header.frame_id,
        lambda: decode_depth(message, sensors.depth_calibration),
    )
    sensors.depth.add(reading)


def read_depth_info(sensors: RangeSensors, message: Any) -> None:
    camera = Sensors(_DEFAULTS)
    read_camera_info(camera, message)
    sensors.depth_calibration = camera.calibration


class RangeInput(NamedTuple):
    kind: str  # the message type
    read: Callable[[RangeSensors, Any], None]  # only keeps the message, and never raises


# By the topic's name before remapping.
RANGE_INPUTS = {
    "points": RangeInput("sensor_msgs/PointCloud2", read_points),
    "depth": RangeInput("sensor_msgs/Image", read_depth),
    "depth_info": RangeInput("sensor_msgs/CameraInfo", read_depth_info),
}
