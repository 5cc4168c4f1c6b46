"""The image subscription, which takes what the camera sends and explains its own silence."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node

from pansr_core.errors import PansrError
from pansr_core.messages.camera_stream import TRANSPORTS, CameraStream, EncodedImage, base_topic
from pansr_core.pipeline.parameters import Parameters
from pansr_ros.following import FollowingSubscription

_TRANSPORT_OF = {kind.replace("/", "/msg/"): name for name, kind in TRANSPORTS.items()}
_VIDEO_DEPTH = 30  # packets: every one is needed to decode the next


def transport_topic(topic: str, transport: str) -> str:
    """Where image_transport publishes the image `topic`, unless that names a transport itself."""
    return topic if transport == "raw" or base_topic(topic) != topic else f"{topic}/{transport}"


def _missing_package(transport: str) -> str:
    package = TRANSPORTS[transport].partition("/")[0]
    return "" if find_spec(package) else package


class CameraInput:
    def __init__(
        self,
        node: Node,
        topic: str,
        parameters: Parameters,
        receive: Callable[[EncodedImage], None],
    ) -> None:
        self._node = node
        self._topic = topic
        self._receive = receive
        self._stream = CameraStream(parameters.image_bits)
        if package := _missing_package(parameters.image_transport):
            raise PansrError(f"image_transport {parameters.image_transport} needs {package}")
        self._subscription = self._subscribe(self._published() or parameters.image_transport)

    def follow_publishers(self) -> None:
        transport = self._published()
        if transport and TRANSPORTS[transport] != self._subscription.kind:
            self._subscription.close()
            self._subscription = self._subscribe(transport)
        self._subscription.follow_publishers()

    def close(self) -> None:
        self._subscription.close()

    def why_silent(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        kinds = {publisher.topic_type.replace("/msg/", "/") for publisher in publishers}
        if not publishers:
            cause = f"the camera is off or the name is wrong; {self._other_topics()}"
        elif foreign := sorted(kinds - {self._subscription.kind}):
            cause = f"it carries {', '.join(foreign)}, which is no image or is not installed"
        elif self._subscription.is_best_effort:
            cause = (
                "the camera has stopped, or its best-effort frames are too large for DDS: make it "
                "reliable or compressed, or start it with config/fastdds_large_images.xml"
            )
        else:
            cause = "the camera has stopped sending"
        return f"no frames on {self._topic}, which has {len(publishers)} publisher(s): {cause}"

    def _published(self) -> str | None:
        """The transport whose messages the topic carries, if we can read them."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        transports = {_TRANSPORT_OF.get(publisher.topic_type) for publisher in publishers}
        transport = transports.pop() if len(transports) == 1 else None
        return None if transport is None or _missing_package(transport) else transport

    def _other_topics(self) -> str:
        node = self._node
        own = node.get_publisher_names_and_types_by_node(node.get_name(), node.get_namespace())
        found = [
            f"{name} ({_TRANSPORT_OF[types[0]]})"
            for name, types in sorted(node.get_topic_names_and_types())
            if types[0] in _TRANSPORT_OF and name not in dict(own) and node.count_publishers(name)
        ]
        return f"other image topics: {', '.join(found) or 'none'}"

    def _subscribe(self, transport: str) -> FollowingSubscription:
        depth = 1 if transport == "raw" else _VIDEO_DEPTH
        return FollowingSubscription(
            self._node, self._topic, TRANSPORTS[transport], self._on_message, depth
        )

    def _on_message(self, message: Any) -> None:
        for image in self._stream.images(message):
            self._receive(image)
