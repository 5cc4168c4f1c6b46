"""Everything that exists only while the node is active: the pipeline, its inputs, the worker."""

import time
from typing import Any, NamedTuple

from rclpy.node import Node
from std_msgs.msg import Header

from pansr_core.errors import BadImageError
from pansr_core.messages.images import decode_image
from pansr_core.messages.obstacles import label_info_message
from pansr_core.messages.sensors import seconds
from pansr_core.navigation.navigator import Navigation
from pansr_core.parameters import Parameters
from pansr_core.pipeline import Frame, Pipeline
from pansr_ros.camera_input import CameraInput, image_topic
from pansr_ros.frame_statistics import FrameStatistics, Timing
from pansr_ros.message_factory import make
from pansr_ros.outputs import Outputs
from pansr_ros.sensor_input import SensorInput
from pansr_ros.worker import NewestFrameWorker


class Latest(NamedTuple):
    navigation: Navigation
    taken_s: float  # when its picture was taken, on the monotonic clock


class Session:
    def __init__(self, node: Node, parameters: Parameters, outputs: Outputs) -> None:
        self._node, self._outputs = node, outputs
        topic = image_topic(node, parameters.image_transport)
        self.pipeline = Pipeline(parameters, topic, self._now_s)
        self.apply(parameters)
        self.latest: Latest | None = None
        self.statistics = FrameStatistics()
        self.worker = NewestFrameWorker(self._process, lambda: self.pipeline.parameters.max_rate_hz)
        self.sensors = SensorInput(node, self.pipeline.sensors, topic)
        self.camera = CameraInput(node, parameters.image_transport, self._receive)

    def apply(self, parameters: Parameters) -> None:
        self.pipeline.apply(parameters)
        header, predictor = (
            Header(stamp=self._node.get_clock().now().to_msg()),
            self.pipeline.predictor,
        )
        self._outputs.publish(
            "label_info",
            label_info_message(make, header, predictor.card.classes, predictor.min_confidence),
        )

    def follow_publishers(self) -> None:
        self.camera.follow_publishers()
        self.sensors.follow_publishers()

    def close(self) -> None:
        self.camera.close()
        self.sensors.close()
        self.worker.stop()

    def is_fresh(self, latest: Latest) -> bool:
        return time.monotonic() - latest.taken_s <= self.pipeline.parameters.max_age_s

    @property
    def is_healthy(self) -> bool:
        latest = self.latest
        return bool(latest and latest.navigation.scan and self.is_fresh(latest))

    def _now_s(self) -> float:
        return self._node.get_clock().now().nanoseconds / 1e9

    def _receive(self, message: Any) -> None:
        self.statistics.count_received()
        self.worker.offer((message, self._now_s()))

    def _process(self, arrival: tuple[Any, float]) -> None:
        (message, arrived_s), started = arrival, time.monotonic()
        header = message.header
        try:
            frame = Frame(decode_image(message), seconds(header.stamp), header.frame_id, arrived_s)
            perception = self.pipeline.process(frame)
            self._outputs.publish_results(header, perception, self.pipeline.parameters)
        except BadImageError as error:
            self.statistics.count_rejected(f"bad frame on {self.camera.topic}: {error}")
        except Exception as error:  # the worker must outlive it, or the node would fall silent
            self.latest, first_line = None, str(error).partition("\n")[0]
            self.statistics.count_failed(f"the model failed: {type(error).__name__}: {first_line}")
        else:
            finished, latency_s = time.monotonic(), self._now_s() - frame.stamp_s
            self.latest = Latest(perception.navigation, finished - max(latency_s, 0))
            self.statistics.count_processed(
                Timing(finished, perception.model_s, finished - started, latency_s)
            )
