"""The result topics."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from pansr_core.messages.results import TOPIC_TYPES, result_builders
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.pipeline import Perception
from pansr_ros.message_factory import make, message_class


def qos_of(topic: str) -> QoSProfile:
    """Reliable, which serves readers of either kind."""
    if topic == "label_info":
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=100 if topic == "/tf" else 5)


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = {
            topic: node.create_publisher(
                message_class(kind), topic if topic[0] == "/" else f"~/{topic}", qos_of(topic)
            )
            for topic, kind in TOPIC_TYPES.items()
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(message)

    def publish_results(
        self, header: Any, perception: Perception, settings: NavigationSettings
    ) -> None:
        """A message is built only while somebody listens."""
        for topic, build in result_builders(make, header, perception, settings).items():
            if self._publishers[topic].get_subscription_count():
                self.publish(topic, build())
