"""The names and types of the topics that the pipeline gives."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

NODE_NAME = "pansr"
BOAT = ""  # in place of a camera's name: the lone camera, or all cameras together

# Under the node's name, unless absolute. The most urgent first.
TOPIC_TYPES = {
    "/tf": "tf2_msgs/TFMessage",
    "scan": "sensor_msgs/LaserScan",
    "scan_frd": "sensor_msgs/LaserScan",
    "obstacles": "pansr_ros/ObstacleArray",
    "detections": "vision_msgs/Detection2DArray",
    "costmap/mask": "sensor_msgs/Image",
    "costmap/points": "sensor_msgs/PointCloud2",
    "panoptic": "sensor_msgs/Image",
    "semantic": "sensor_msgs/Image",
    "markers": "visualization_msgs/MarkerArray",
    "overlay/compressed": "sensor_msgs/CompressedImage",
    "overlay": "sensor_msgs/Image",
    "map": "nav_msgs/OccupancyGrid",
    "label_info": "vision_msgs/LabelInfo",
    "healthy": "std_msgs/Bool",
}
_OF_THE_BOAT = ("/tf", "scan", "scan_frd", "map", "label_info", "healthy")


class Output(NamedTuple):
    """A message, which is built only if it is wanted. Any thread may build it, at any time."""

    camera: str
    topic: str  # in TOPIC_TYPES
    build: Callable[[], Any]


def under(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic


def topic_name(camera: str, topic: str, node: str = f"/{NODE_NAME}") -> str:
    return topic if topic.startswith("/") else f"{node}/{under(camera, topic)}"


def advertised(cameras: Iterable[str]) -> set[tuple[str, str]]:
    """Every (camera, topic) that may be given."""
    each = {(camera, topic) for camera in cameras for topic in TOPIC_TYPES if topic != "map"}
    return each | {(BOAT, topic) for topic in _OF_THE_BOAT}
