"""Everything that exists only while the node is active: the model, the cameras, the worker."""

from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from pansr_core.inference.predictor import Predictor
from pansr_core.messages.obstacles import label_info_message
from pansr_core.messages.sensors import seconds
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.scans.merged_scan import merge_scans
from pansr_core.pipeline.camera import Pipeline
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.results import scan_builders
from pansr_ros.camera import Camera, Latest
from pansr_ros.camera_input import CameraInput, image_topic
from pansr_ros.message_factory import make
from pansr_ros.outputs import Outputs
from pansr_ros.sensor_input import SensorInput
from pansr_ros.worker import Worker

_MOST_FAILURES_IN_A_ROW = 5


class Session:
    """`outputs` are by camera. Those named "" are the lone camera's, or else the merged ones."""

    def __init__(
        self,
        node: Node,
        parameters: NodeParameters,
        predictor: Predictor,
        outputs: dict[str, Outputs],
    ) -> None:
        self._node = node
        self.predictor = predictor
        self._outputs = outputs
        boat = Sensors(parameters.shared)
        self.cameras: list[Camera] = []
        for name, own in parameters.cameras.items():
            topic = image_topic(node, name, own.image_transport)
            pipeline = Pipeline(own, predictor, Sensors(own, boat), topic, self._now_s)
            self.cameras.append(Camera(name, pipeline, outputs[name], self._publish_merged))
        self.apply(parameters)
        self.worker = Worker()
        self.sensors = SensorInput(node, boat, self.cameras)
        self.inputs = {
            camera: CameraInput(node, camera.pipeline, partial(self._receive, camera))
            for camera in self.cameras
        }

    def apply(self, parameters: NodeParameters) -> None:
        self._parameters = parameters.shared
        for camera in self.cameras:
            camera.pipeline.apply(parameters.cameras[camera.name])
        header = Header(stamp=self._node.get_clock().now().to_msg())
        predictor = self.predictor
        labels = label_info_message(make, header, predictor.card.classes, predictor.min_confidence)
        for outputs in self._outputs.values():
            outputs.publish("label_info", labels)

    def follow_publishers(self) -> None:
        self.sensors.follow_publishers()
        for source in self.inputs.values():
            source.follow_publishers()

    def close(self) -> None:
        """The worker ends after the frame in hand."""
        self.sensors.close()
        for source in self.inputs.values():
            source.close()
        self.worker.stop()

    def steerable(self) -> list[Latest]:
        """Every camera's usable result, oldest first; none while a required camera is blind."""
        results = {camera: camera.steerable() for camera in self.cameras}
        if any(c.pipeline.parameters.required and not latest for c, latest in results.items()):
            return []
        return sorted(filter(None, results.values()), key=lambda r: seconds(r.header.stamp))

    def health(self) -> dict[str, bool]:
        """By the outputs' names."""
        each = {camera.name: bool(camera.steerable()) for camera in self.cameras}
        return each | {"": bool(self.steerable())}

    def fatal_fault(self) -> str:
        """What only a new process can mend, if anything."""
        # A camera whose frames alone fail, as too large ones may, must not take the others down.
        worked_s = max(camera.statistics.last_processed_s for camera in self.cameras)
        for statistics in (camera.statistics for camera in self.cameras):
            streak = statistics.failures_in_a_row[-_MOST_FAILURES_IN_A_ROW:]
            if len(streak) == _MOST_FAILURES_IN_A_ROW and streak[0].time_s > worked_s:
                return f"{streak[-1].text}, on {len(streak)} frames in a row"
        return self.worker.trouble(self._parameters.stuck_after_s)

    def _now_s(self) -> float:
        return self._node.get_clock().now().nanoseconds / 1e9

    def _receive(self, camera: Camera, message: Any) -> None:
        camera.statistics.count_received()
        self.worker.offer(camera, (message, self._now_s()))

    def _publish_merged(self, camera: Camera) -> None:
        """Only for the newest picture of all, so that the merged scans' stamps never go back."""
        results = self.steerable() if camera.name else []
        stamp = camera.latest and camera.latest.header.stamp
        if any(r is camera.latest for r in results) and results[-1].header.stamp == stamp:
            scan, level = merge_scans([result.navigation for result in results])
            builders = scan_builders(make, results[-1].header, scan, level, self._parameters)
            self._outputs[""].publish_built(builders)
