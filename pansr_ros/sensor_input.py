"""The subscriptions that give geometry: calibrations, mounts, attitude and odometry."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Imu
from tf2_msgs.msg import TFMessage

from pansr_core.messages import sensors as readers
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_ros.camera import Camera
from pansr_ros.outputs import under

# Best effort hears every publisher, and small messages are not lost to it.
_STREAM = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class SensorInput:
    def __init__(self, node: Node, boat: Sensors, cameras: list[Camera]) -> None:
        self._node = node
        self._subscriptions: list[Any] = []
        self.info_topics = _info_topics(node, cameras)
        self._unlatched = list(cameras)
        for camera in cameras:
            self._subscribe_info(camera, _STREAM)
        self._subscribe(Imu, "imu", readers.read_imu, boat, _STREAM)
        self._subscribe(Odometry, "odom", readers.read_odometry, boat, _STREAM)
        self._subscribe(TFMessage, "/tf_static", readers.read_static_transforms, boat, _LATCHED)

    def follow_publishers(self) -> None:
        """A CameraInfo that was sent once, before we started, reaches only a latched reader."""
        for camera in list(self._unlatched):
            publishers = self._node.get_publishers_info_by_topic(self.info_topics[camera])
            if any(
                p.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for p in publishers
            ):
                self._unlatched.remove(camera)
                self._subscribe_info(camera, _LATCHED)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _subscribe_info(self, camera: Camera, qos: QoSProfile) -> None:
        topic = self.info_topics[camera]
        sensors = camera.pipeline.sensors
        self._subscribe(CameraInfo, topic, readers.read_camera_info, sensors, qos)

    def _subscribe(
        self, kind: Any, topic: str, read: Callable[..., None], sensors: Sensors, qos: QoSProfile
    ) -> None:
        self._subscriptions.append(
            self._node.create_subscription(kind, topic, partial(read, sensors), qos)
        )


def _info_topics(node: Node, cameras: list[Camera]) -> dict[Camera, str]:
    """Beside the image, unless remapped, or unless another camera's calibration may come there."""
    beside = [readers.camera_info_topic(camera.pipeline.image_topic) for camera in cameras]
    topics = {}
    for camera, usual in zip(cameras, beside, strict=True):
        name = under(camera.name, "camera_info")
        named = node.resolve_topic_name(name)
        is_remapped = named != node.resolve_topic_name(name, only_expand=True)
        topics[camera] = named if is_remapped or beside.count(usual) > 1 else usual
    return topics
