"""Everything that exists only while the node is active: the pipeline, and what feeds it."""

import time
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from pansr_core.inference.predictor import Predictor
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.diagnostics import fatal_fault, statuses
from pansr_core.pipeline.pipeline import Pipeline, Timer
from pansr_core.pipeline.stages import Stages
from pansr_core.pipeline.status import Status
from pansr_ros.camera_input import CameraInput, transport_topic
from pansr_ros.input_topics import info_topics, input_topic
from pansr_ros.message_factory import make
from pansr_ros.outputs import Outputs
from pansr_ros.sensor_input import SensorInput

_FOLLOWING_PERIOD_S = 0.1


class NodeClock:
    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()

    def now_s(self) -> float:
        return self._clock.now().nanoseconds / 10**9

    def steady_s(self) -> float:
        return time.monotonic()


class Session:
    def __init__(
        self, node: Node, parameters: NodeParameters, predictor: Predictor, outputs: Outputs
    ) -> None:
        self._node = node
        self.image_topics = {
            name: transport_topic(input_topic(node, "image", own, name), own.image_transport)
            for name, own in parameters.cameras.items()
        }
        self._info_topics = info_topics(node, parameters, self.image_topics)
        self.pipeline = Pipeline(
            parameters, predictor, self.image_topics, NodeClock(node), make, outputs.publish
        )
        self._cameras = {
            name: CameraInput(
                node, topic, parameters.cameras[name], partial(self.pipeline.receive_image, name)
            )
            for name, topic in self.image_topics.items()
        }
        self._sensors = SensorInput(node, self.pipeline, self._info_topics)
        self.stages = Stages(self.pipeline)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a simulation's clock may stand still
        self._timers = [
            node.create_timer(period_s, call, clock=steady)
            for period_s, call in (*self.pipeline.timers, Timer(_FOLLOWING_PERIOD_S, self._follow))
        ]

    def close(self) -> None:
        """The stages end after the frames in hand."""
        for timer in self._timers:
            self._node.destroy_timer(timer)
        self._sensors.close()
        for camera in self._cameras.values():
            camera.close()
        self.stages.stop()

    def statuses(self) -> list[Status]:
        return statuses(
            self.pipeline, lambda camera: self._cameras[camera].why_silent(), self._info_topics
        )

    def fatal_fault(self) -> str:
        """What only a new process can mend, if anything."""
        timeout_s = self.pipeline.parameters.shared.stuck_after_s
        return fatal_fault(self.pipeline) or self.stages.trouble(timeout_s)

    def _follow(self) -> None:
        self._sensors.follow_publishers()
        for camera in self._cameras.values():
            camera.follow_publishers()
