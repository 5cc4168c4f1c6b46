"""The publishers of the pipeline's topics."""

from collections.abc import Iterable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool

from pansr_core.pipeline.topics import TOPIC_TYPES, Output, advertised, topic_name
from pansr_ros.message_factory import message_class

_LATCHED = ("label_info", "map")  # as Nav2 and RViz expect
_ALWAYS_BUILT = ("label_info", "healthy")


def qos_of(topic: str) -> QoSProfile:
    """Reliable, which serves readers of either kind."""
    if topic in _LATCHED:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=100 if topic == "/tf" else 5)


class Outputs:
    def __init__(self, node: Node, cameras: Iterable[str]) -> None:
        self._node = node
        self._publishers = {
            (camera, topic): node.create_publisher(
                message_class(TOPIC_TYPES[topic]), topic_name(camera, topic, "~"), qos_of(topic)
            )
            for camera, topic in advertised(cameras)
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, output: Output) -> None:
        """A message is built only while somebody listens."""
        publisher = self._publishers[output.camera, output.topic]
        if output.topic in _ALWAYS_BUILT or publisher.get_subscription_count():
            publisher.publish(output.build())

    def publish_unhealthy(self) -> None:
        """For as long as no pipeline runs."""
        for (_, topic), publisher in self._publishers.items():
            if topic == "healthy":
                publisher.publish(Bool(data=False))
