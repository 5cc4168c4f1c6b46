"""The result topics of one camera, or the merged ones of several."""

from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from pansr_core.pipeline.results import TOPIC_TYPES
from pansr_ros.message_factory import message_class

_MERGED = ("/tf", "scan", "scan_frd", "label_info", "healthy")


def under(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic


def qos_of(topic: str) -> QoSProfile:
    """Reliable, which serves readers of either kind."""
    if topic == "label_info":
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=100 if topic == "/tf" else 5)


class Outputs:
    def __init__(self, node: Node, camera: str, topics: Iterable[str]) -> None:
        self._node = node
        self._publishers = {
            topic: node.create_publisher(
                message_class(TOPIC_TYPES[topic]),
                topic if topic[0] == "/" else f"~/{under(camera, topic)}",
                qos_of(topic),
            )
            for topic in topics
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(message)

    def publish_built(self, builders: dict[str, Callable[[], Any]]) -> None:
        """A message is built only while somebody listens."""
        for topic, build in builders.items():
            if self._publishers[topic].get_subscription_count():
                self.publish(topic, build())


def advertise(node: Node, cameras: Iterable[str]) -> dict[str, Outputs]:
    """By camera. Those named "" are the lone camera's, or else the merged ones."""
    topics: dict[str, Iterable[str]] = {"": _MERGED, **dict.fromkeys(cameras, TOPIC_TYPES)}
    return {camera: Outputs(node, camera, its) for camera, its in topics.items()}
