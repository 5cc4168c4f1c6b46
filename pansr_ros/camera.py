"""One camera of an active node: its pipeline and what became of its frames."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from pansr_core.errors import BadImageError
from pansr_core.messages.images import decode_image
from pansr_core.messages.sensors import seconds
from pansr_core.navigation.navigator import Navigation
from pansr_core.pipeline.camera import Frame, Pipeline
from pansr_core.pipeline.results import result_builders
from pansr_ros.frame_statistics import FrameStatistics, Timing
from pansr_ros.message_factory import make
from pansr_ros.outputs import Outputs


class Latest(NamedTuple):
    navigation: Navigation
    header: Any
    taken_s: float  # when its picture was taken, on the monotonic clock


class Camera:
    def __init__(
        self, name: str, pipeline: Pipeline, outputs: Outputs, on_result: Callable[["Camera"], None]
    ) -> None:
        self.name = name
        self.pipeline = pipeline
        self.outputs = outputs
        self._on_result = on_result
        self.latest: Latest | None = None
        self.statistics = FrameStatistics()

    @property
    def max_rate_hz(self) -> float:
        return self.pipeline.parameters.max_rate_hz

    def steerable(self) -> Latest | None:
        """The newest result, if it has a scan and is fresh, also after a jump of the clock."""
        latest = self.latest
        if latest is None or latest.navigation.scan is None:
            return None
        lead_s = seconds(latest.header.stamp) - self.pipeline.now_s()
        is_fresh = (
            max(time.monotonic() - latest.taken_s, lead_s) <= self.pipeline.parameters.max_age_s
        )
        return latest if is_fresh else None

    def process(self, arrival: tuple[Any, float]) -> bool:
        (message, arrived_s) = arrival
        started = time.monotonic()
        header = message.header
        pipeline = self.pipeline
        try:
            frame = Frame(decode_image(message), seconds(header.stamp), header.frame_id, arrived_s)
            perception = pipeline.process(frame)
            taken_s = time.monotonic() - max(pipeline.now_s() - frame.stamp_s, 0)
            self.latest = Latest(perception.navigation, header, taken_s)
            self._on_result(self)
            self.outputs.publish_built(
                result_builders(make, header, perception, pipeline.parameters)
            )
        except BadImageError as error:
            self.statistics.count_rejected(f"bad frame on {pipeline.image_topic}: {error}")
        except Exception as error:  # the worker must outlive it, or the node would fall silent
            self.latest = None
            first_line = str(error).partition("\n")[0]
            self.statistics.count_failed(f"the model failed: {type(error).__name__}: {first_line}")
        else:
            finished = time.monotonic()
            latency_s = pipeline.now_s() - frame.stamp_s
            self.statistics.count_processed(
                Timing(finished, perception.model_s, finished - started, latency_s)
            )
            return True
        return False
