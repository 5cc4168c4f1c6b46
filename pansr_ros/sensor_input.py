"""The subscriptions to everything but the cameras' images."""

from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pansr_core.messages.range_sensors import RANGE_INPUTS
from pansr_core.messages.sensors import SENSOR_INPUTS
from pansr_core.pipeline.pipeline import Pipeline
from pansr_ros.following import FollowingSubscription
from pansr_ros.input_topics import beside, input_topic
from pansr_ros.message_factory import message_class

# Best effort hears every publisher, and small messages are not lost to it.
_STREAM = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_KINDS = {name: row.kind for name, row in (SENSOR_INPUTS | RANGE_INPUTS).items()}


class _Input(NamedTuple):
    name: str
    camera: str | None
    topic: str


class SensorInput:
    def __init__(self, node: Node, pipeline: Pipeline, info_topics: dict[str, str]) -> None:
        self._node = node
        self._pipeline = pipeline
        self._subscriptions: list[Any] = []
        shared = pipeline.parameters.shared
        topics = {name: input_topic(node, name, shared) for name in _KINDS}
        depth_info = input_topic(node, "depth_info", shared, usual=beside(topics["depth"]))

        self._unlatched = [_Input("camera_info", *entry) for entry in info_topics.items()]
        self._unlatched.append(_Input("depth_info", None, depth_info))
        streams = [_Input(name, None, topics[name]) for name in ("imu", "odom", "/tf")]
        for source in (*self._unlatched, *streams):
            self._subscribe(source, _STREAM)
        self._subscribe(_Input("/tf_static", None, topics["/tf_static"]), _LATCHED)
        self._large = [
            FollowingSubscription(
                node, topics[name], _KINDS[name], partial(pipeline.receive_sensor, name, None)
            )
            for name in ("points", "depth")
        ]

    def follow_publishers(self) -> None:
        for subscription in self._large:
            subscription.follow_publishers()
        # A CameraInfo that was sent once, before we started, reaches only a latched reader.
        for source in list(self._unlatched):
            publishers = self._node.get_publishers_info_by_topic(source.topic)
            durabilities = [publisher.qos_profile.durability for publisher in publishers]
            if DurabilityPolicy.TRANSIENT_LOCAL in durabilities:
                self._unlatched.remove(source)
                self._subscribe(source, _LATCHED)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for following in self._large:
            following.close()

    def _subscribe(self, source: _Input, qos: QoSProfile) -> None:
        receive = partial(self._pipeline.receive_sensor, source.name, source.camera)
        kind = message_class(_KINDS[source.name])
        self._subscriptions.append(self._node.create_subscription(kind, source.topic, receive, qos))
