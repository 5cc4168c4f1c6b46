"""A subscription to large messages, which takes its publishers' reliability."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pansr_ros.message_factory import message_class


class FollowingSubscription:
    """Best effort loses large messages, yet a reliable reader hears no best-effort publisher."""

    def __init__(
        self, node: Node, topic: str, kind: str, receive: Callable[[Any], None], depth: int = 1
    ) -> None:
        self.topic = topic
        self.kind = kind
        self._node = node
        self._receive = receive
        self._depth = depth
        self._subscription = self._subscribe(self._offered() or ReliabilityPolicy.BEST_EFFORT)

    @property
    def is_best_effort(self) -> bool:
        return self._subscription.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT

    def follow_publishers(self) -> None:
        reliability = self._offered()
        if reliability not in (None, self._subscription.qos_profile.reliability):
            self.close()
            self._subscription = self._subscribe(reliability)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _offered(self) -> ReliabilityPolicy | None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        if not offered:
            return None
        is_reliable = offered == {ReliabilityPolicy.RELIABLE}
        return ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT

    def _subscribe(self, reliability: Any) -> Any:
        qos = QoSProfile(depth=self._depth, reliability=reliability)
        kind = message_class(self.kind)
        return self._node.create_subscription(kind, self.topic, self._receive, qos)
