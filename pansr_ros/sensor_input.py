"""The subscriptions that give geometry: calibration, mounts, attitude and odometry."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Imu
from tf2_msgs.msg import TFMessage

from pansr_core.messages import sensors as readers
from pansr_core.navigation.sensors import Sensors

# Best effort hears every publisher, and small messages are not lost to it.
_STREAM = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class SensorInput:
    def __init__(self, node: Node, sensors: Sensors, image_topic: str) -> None:
        self._node, self._sensors = node, sensors
        self._subscriptions: list[Any] = []
        self._hears_latched_info = False
        self.info_topic = node.resolve_topic_name("camera_info")
        if self.info_topic == node.resolve_topic_name(
            "camera_info", only_expand=True
        ):  # not remapped
            self.info_topic = readers.camera_info_topic(image_topic)
        self._subscribe(CameraInfo, self.info_topic, readers.read_camera_info, _STREAM)
        self._subscribe(Imu, "imu", readers.read_imu, _STREAM)
        self._subscribe(Odometry, "odom", readers.read_odometry, _STREAM)
        self._subscribe(TFMessage, "/tf_static", readers.read_static_transforms, _LATCHED)

    def follow_publishers(self) -> None:
        """A CameraInfo that was sent once, before we started, reaches only a latched reader."""
        if not self._hears_latched_info and any(
            publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            for publisher in self._node.get_publishers_info_by_topic(self.info_topic)
        ):
            self._hears_latched_info = True
            self._subscribe(CameraInfo, self.info_topic, readers.read_camera_info, _LATCHED)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _subscribe(
        self, kind: Any, topic: str, read: Callable[[Sensors, Any], None], qos: QoSProfile
    ) -> None:
        self._subscriptions.append(
            self._node.create_subscription(kind, topic, partial(read, self._sensors), qos)
        )
