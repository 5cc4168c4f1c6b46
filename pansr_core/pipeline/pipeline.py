"""Stamped messages and a clock in; results, the merged scan, the map and health out.

The node and the replay only feed it, so a replay shows what the boat saw.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pansr_core.errors import BadImageError
from pansr_core.inference.predictor import Predictor
from pansr_core.messages.basics import Make, header_message
from pansr_core.messages.camera_stream import EncodedImage
from pansr_core.messages.obstacles import label_info_message
from pansr_core.messages.range_sensors import RANGE_INPUTS
from pansr_core.messages.sensors import SENSOR_INPUTS
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.pipeline import results
from pansr_core.pipeline.camera import Camera, Result, SharedState
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.clock import Clock
from pansr_core.pipeline.frame_statistics import Timing
from pansr_core.pipeline.frames import Arrival, Frame, Inference, Perception
from pansr_core.pipeline.health import Health, assess
from pansr_core.pipeline.inbox import Inbox
from pansr_core.pipeline.parameters import Parameters
from pansr_core.pipeline.steering import Steering
from pansr_core.pipeline.topics import BOAT, Output

HEALTH_PERIOD_S = 0.2
_MAP_PERIOD_S = 0.5


class Timer(NamedTuple):
    period_s: float  # of steady time
    call: Callable[[], None]


def load_model(parameters: Parameters) -> Predictor:
    return Predictor.load(
        parameters.model, parameters.device, parameters.short_side or None, parameters.precision
    )


class Pipeline:
    """A frame goes from `inbox` through `decode`, `infer` and `finish`, each with its own thread
    or all with one. Messages may be received, and `timers` called, by yet another.
    """

    def __init__(
        self,
        parameters: NodeParameters,
        predictor: Predictor,
        image_topics: dict[str, str],
        clock: Clock,
        make: Make,
        publish: Callable[[Output], None],
    ) -> None:
        """`image_topics` are by camera. `make` builds the messages that `publish` is offered."""
        self.predictor = predictor
        self.clock = clock
        self.inbox = Inbox(clock, lambda camera: self.parameters.cameras[camera].max_rate_hz)
        self._boat = SharedState(parameters.shared)
        self.cameras = {
            name: Camera(name, image_topics[name], own, self._boat, clock)
            for name, own in parameters.cameras.items()
        }
        self.timers = [
            Timer(HEALTH_PERIOD_S, self._publish_health),
            Timer(1 / parameters.shared.scan_frd_rate_hz, self._publish_mavros_scans),
            Timer(_MAP_PERIOD_S, self._publish_map),
        ]
        self._make = make
        self._publish = publish
        self._local_map = LocalMap()
        self._steerings: dict[str, tuple[tuple[Result, ...], Steering]] = {}
        self.apply(parameters)

    def apply(self, parameters: NodeParameters) -> None:
        """Takes over the parameters that may change while it runs, from the next frame on."""
        self.parameters = parameters
        header = header_message(self._make, round(self.clock.now_s() * 1e9), "")
        threshold = self._min_confidence(parameters.shared)
        classes = self.predictor.card.classes
        for name in {BOAT, *self.cameras}:
            build = partial(label_info_message, self._make, header, classes, threshold)
            self._publish(Output(name, "label_info", build))

    def receive_sensor(self, name: str, camera: str | None, message: Any) -> None:
        """`name` is the input's, such as imu. `camera` is None for one of the whole boat."""
        if name in RANGE_INPUTS:
            RANGE_INPUTS[name].read(self._boat.range_sensors, message)
        else:
            owner = self._boat if camera is None else self.cameras[camera]
            SENSOR_INPUTS[name].read(owner.sensors, message)

    def receive_image(self, camera: str, image: EncodedImage) -> None:
        self.cameras[camera].statistics.count_received()
        self.inbox.offer(Arrival(camera, image, self.clock.now_s()))

    def decode(self, arrival: Arrival) -> Frame | None:
        """None, here and in the later stages, for a frame that has failed and been counted."""
        camera, image, arrived_s = arrival
        with self._counting_faults(camera):
            started_s = self.clock.steady_s()
            return Frame(camera, image.rgb, image.stamp, arrived_s, started_s, self.parameters)
        return None

    def infer(self, frame: Frame) -> Inference | None:
        with self._counting_faults(frame.camera):
            started_s = time.monotonic()
            threshold = self._min_confidence(frame.parameters)
            segmentation = self.predictor(frame.rgb, min_confidence=threshold)
            return Inference(frame, segmentation, time.monotonic() - started_s)
        return None

    def finish(self, inference: Inference) -> Perception | None:
        """Navigates by the frame, and publishes its results."""
        frame = inference.frame
        camera = self.cameras[frame.camera]
        with self._counting_faults(camera.name):
            perception = self._perceive(camera, inference)
            self._publish_merged_scan(camera, frame.snapshot)
            self._publish_all(camera.name, results.frame_builders(self._make, perception))
            finished_s = self.clock.steady_s()
            latency_s = self.clock.now_s() - frame.exposure.time_s
            camera.statistics.count_processed(
                Timing(finished_s, inference.model_s, finished_s - frame.started_s, latency_s)
            )
            return perception
        return None

    def health(self) -> dict[str, Health]:
        return assess(self.cameras, self.parameters)

    def _min_confidence(self, parameters: Parameters) -> float:
        wanted = parameters.min_confidence
        return wanted if wanted >= 0 else self.predictor.card.min_confidence

    @contextmanager
    def _counting_faults(self, name: str) -> Iterator[None]:
        camera = self.cameras[name]
        try:
            yield
        except BadImageError as error:
            camera.statistics.count_rejected(f"bad frame on {camera.topic}: {error}")
        except Exception as error:  # the stages must outlive it, or the node would fall silent
            camera.latest = None
            first_line = str(error).partition("\n")[0]
            camera.statistics.count_failed(
                f"the model failed: {type(error).__name__}: {first_line}"
            )

    def _perceive(self, camera: Camera, inference: Inference) -> Perception:
        frame = inference.frame
        result = camera.navigate(inference, self.predictor.is_unnamed_lite)
        navigation = result.navigation
        if navigation.scan:
            self._local_map = self._local_map.updated(
                camera.name, navigation, frame.exposure.time_s, frame.parameters
            )
            navigation = replace(navigation, scan=self._steering(camera.name, (result,)).scan)
        camera.latest = result
        return Perception(frame, inference.segmentation, navigation, self._local_map)

    def _steering(self, name: str, sources: tuple[Result, ...]) -> Steering:
        """Kept until its results change, as the timers ask for it again and again."""
        kept = self._steerings.get(name)
        if kept and kept[0] == sources:
            return kept[1]
        if name in self.cameras:
            steering = Steering.of_camera(sources[0], self._local_map)
        else:
            steering = Steering.merged(sources, self._local_map)
        self._steerings[name] = (sources, steering)
        return steering

    def _publish_all(self, camera: str, builders: results.Builders) -> None:
        for topic, build in builders:
            self._publish(Output(camera, topic, build))

    def _publish_merged_scan(self, camera: Camera, parameters: NodeParameters) -> None:
        """Only for the newest picture of all, so that the merged scans' stamps never go back."""
        if camera.name == BOAT:
            return
        sources = assess(self.cameras, parameters)[BOAT].results
        latest = camera.latest
        if latest and latest in sources and latest.exposure.time_ns == sources[-1].exposure.time_ns:
            scan, exposure, level_in_base, base_frame, *_ = self._steering(BOAT, sources)
            level_frame = parameters.shared.level_frame
            builders = results.scan_builders(
                self._make, exposure, scan, level_in_base, base_frame, level_frame
            )
            self._publish_all(BOAT, builders)

    def _publish_health(self) -> None:
        for name, health in self.health().items():
            build = partial(self._make, "std_msgs/Bool", data=health.is_healthy)
            self._publish(Output(name, "healthy", build))

    def _publish_mavros_scans(self) -> None:
        """ArduPilot takes each as a view from the boat as it lies now, whatever its stamp."""
        parameters = self.parameters
        for name, health in self.health().items():
            if health.is_healthy:
                steering = self._steering(name, health.results)
                scan = steering.scan_at(self.clock.now_s(), self._boat.sensors)
                own = parameters.cameras.get(name, parameters.shared)
                message = partial(
                    results.mavros_scan_message, self._make, steering.exposure, scan, own
                )
                self._publish(Output(name, "scan_frd", message))

    def _publish_map(self) -> None:
        """Only while the boat sees: its free water would go stale."""
        health = self.health()[BOAT]
        if health.is_healthy:
            steering = self._steering(BOAT, health.results)
            build = partial(
                results.local_map_message,
                self._make,
                self._local_map,
                steering,
                self.parameters.shared,
            )
            self._publish(Output(BOAT, "map", build))
