"""The result topics."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from pansr_core.classes import Category
from pansr_core.messages import results
from pansr_core.overlay import draw_overlay
from pansr_core.segmentation import Segmentation
from pansr_ros.message_factory import make, message_class

# Reliable, which serves readers of either kind.
_STREAM = QoSProfile(depth=5)
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {
    "obstacles": ("pansr_ros/ObstacleArray", _STREAM),
    "detections": ("vision_msgs/Detection2DArray", _STREAM),
    "panoptic": ("sensor_msgs/Image", _STREAM),
    "semantic": ("sensor_msgs/Image", _STREAM),
    "overlay": ("sensor_msgs/Image", _STREAM),
    "label_info": ("vision_msgs/LabelInfo", _LATCHED),
}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = {
            name: node.create_publisher(message_class(kind), f"~/{name}", qos)
            for name, (kind, qos) in TOPICS.items()
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish_labels(self, classes: tuple[Category, ...], threshold: float) -> None:
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publishers["label_info"].publish(
            results.label_info_message(make, header, classes, threshold)
        )

    def publish(self, header: Header, rgb: np.ndarray, segmentation: Segmentation) -> None:
        """The most urgent first. A message is built only while somebody listens."""
        builders: dict[str, Callable[[], Any]] = {
            "obstacles": lambda: results.obstacles_message(make, header, segmentation.obstacles),
            "detections": lambda: results.detections_message(make, header, segmentation.obstacles),
            "panoptic": lambda: results.image_message(make, header, segmentation.panoptic),
            "semantic": lambda: results.image_message(make, header, segmentation.semantic),
            "overlay": lambda: results.image_message(make, header, draw_overlay(rgb, segmentation)),
        }
        for name, build in builders.items():
            if self._publishers[name].get_subscription_count():
                self._publishers[name].publish(build())
