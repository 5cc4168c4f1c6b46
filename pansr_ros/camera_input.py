"""The image subscription, which follows the camera's QoS and explains its own silence."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from pansr_core.pipeline.camera import Pipeline
from pansr_ros.outputs import under

_IMAGE_TYPES = {"sensor_msgs/msg/Image": "raw", "sensor_msgs/msg/CompressedImage": "compressed"}


def image_topic(node: Node, camera: str, transport: str) -> str:
    topic = node.resolve_topic_name(under(camera, "image"))
    return topic.removesuffix("/compressed") + "/compressed" if transport == "compressed" else topic


class CameraInput:
    def __init__(self, node: Node, pipeline: Pipeline, on_image: Callable[[Any], None]) -> None:
        self._node = node
        self._on_image = on_image
        self.topic = pipeline.image_topic
        self._transport = pipeline.parameters.image_transport
        self._subscription = self._subscribe(
            self._fitting_reliability() or ReliabilityPolicy.BEST_EFFORT
        )

    def follow_publishers(self) -> None:
        """Best effort loses large frames, yet a reliable reader hears no best-effort camera."""
        reliability = self._fitting_reliability()
        if reliability not in (None, self._subscription.qos_profile.reliability):
            self.close()
            self._subscription = self._subscribe(reliability)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def why_silent(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        foreign = {
            p.topic_type for p in publishers if _IMAGE_TYPES.get(p.topic_type) != self._transport
        }
        if not publishers:
            cause = f"the camera is off or the name is wrong; {self._other_topics()}"
        elif foreign:
            cause = (
                f"it carries {', '.join(sorted(foreign))}, but image_transport is {self._transport}"
            )
        elif self._fitting_reliability() == ReliabilityPolicy.BEST_EFFORT:
            cause = (
                "the camera has stopped, or its best-effort frames are too large for DDS: make it "
                "reliable or compressed, or start it with config/fastdds_large_images.xml"
            )
        else:
            cause = "the camera has stopped sending"
        return f"no frames on {self.topic}, which has {len(publishers)} publisher(s): {cause}"

    def _other_topics(self) -> str:
        own = {
            name
            for name, _ in self._node.get_publisher_names_and_types_by_node(
                self._node.get_name(), self._node.get_namespace()
            )
        }
        found = [
            f"{name} ({_IMAGE_TYPES[types[0]]})"
            for name, types in sorted(self._node.get_topic_names_and_types())
            if types[0] in _IMAGE_TYPES and name not in own and self._node.count_publishers(name)
        ]
        return f"other image topics: {', '.join(found) or 'none'}"

    def _fitting_reliability(self) -> ReliabilityPolicy | None:
        offered = {
            p.qos_profile.reliability for p in self._node.get_publishers_info_by_topic(self.topic)
        }
        if not offered:
            return None
        return (
            offered.pop()
            if offered == {ReliabilityPolicy.RELIABLE}
            else ReliabilityPolicy.BEST_EFFORT
        )

    def _subscribe(self, reliability: Any) -> Any:
        kind = CompressedImage if self._transport == "compressed" else Image
        qos = QoSProfile(depth=1, reliability=reliability)
        return self._node.create_subscription(kind, self.topic, self._on_image, qos)
