"""Everything that exists only while the node is active: the model, the camera, the worker."""

import time
from typing import Any

from rclpy.node import Node

from pansr_core.errors import BadImageError
from pansr_core.inference.predictor import Predictor
from pansr_core.messages.images import decode_image
from pansr_ros.camera_input import CameraInput
from pansr_ros.frame_statistics import FrameStatistics, Timing
from pansr_ros.outputs import Outputs
from pansr_ros.parameters import Parameters
from pansr_ros.worker import NewestFrameWorker


class Session:
    def __init__(self, node: Node, parameters: Parameters, outputs: Outputs) -> None:
        self._node, self._outputs = node, outputs
        self.predictor = Predictor.load(
            parameters.model, parameters.device, parameters.short_side or None, parameters.precision
        )
        self.is_fallback = parameters.model == "auto" and self.predictor.device.type == "cpu"
        self.apply(parameters)
        self.statistics = FrameStatistics()
        self.worker = NewestFrameWorker(self._process, lambda: self._max_rate_hz)
        self.camera = CameraInput(node, parameters.image_transport, self._receive)

    def apply(self, parameters: Parameters) -> None:
        """Takes over the parameters that may change while it runs."""
        predictor, wanted = self.predictor, parameters.min_confidence
        predictor.min_confidence = wanted if wanted >= 0 else predictor.card.min_confidence
        self._max_rate_hz = parameters.max_rate_hz
        self._outputs.publish_labels(predictor.card.classes, predictor.min_confidence)

    def close(self) -> None:
        self.camera.close()
        self.worker.stop()

    def _receive(self, message: Any) -> None:
        self.statistics.count_received()
        self.worker.offer(message)

    def _process(self, message: Any) -> None:
        started, stamp = time.monotonic(), message.header.stamp
        try:
            rgb = decode_image(message)
            decoded = time.monotonic()
            segmentation = self.predictor(rgb)
            model_s = time.monotonic() - decoded
            self._outputs.publish(message.header, rgb, segmentation)
        except BadImageError as error:
            self.statistics.count_rejected(f"bad frame on {self.camera.topic}: {error}")
        except Exception as error:  # the worker must outlive it, or the node would fall silent
            first_line = str(error).partition("\n")[0]
            self.statistics.count_failed(f"the model failed: {type(error).__name__}: {first_line}")
        else:
            finished = time.monotonic()
            latency_s = (
                self._node.get_clock().now().nanoseconds / 1e9 - stamp.sec - stamp.nanosec / 1e9
            )
            self.statistics.count_processed(
                Timing(finished, model_s, finished - started, latency_s)
            )
