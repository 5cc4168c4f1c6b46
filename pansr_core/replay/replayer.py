"""Feeds the node's pipeline from a bag, and hands what it gives to the recorder."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pansr_core.bags.frames import BagStep, Selection, read_steps
from pansr_core.bags.reader import Bag
from pansr_core.bags.topics import Topics
from pansr_core.bags.writer import make
from pansr_core.errors import BadImageError, PansrError
from pansr_core.messages.camera_stream import CameraStream
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.diagnostics import fatal_fault, statuses
from pansr_core.pipeline.frames import Perception
from pansr_core.pipeline.pipeline import HEALTH_PERIOD_S, Pipeline, Timer, load_model
from pansr_core.pipeline.status import Level
from pansr_core.pipeline.topics import BOAT, Output
from pansr_core.replay.clock import BagClock
from pansr_core.replay.recorder import Recorder
from pansr_core.replay.schedule import Outcome, Schedule
from pansr_core.replay.statistics import ReplayStatistics
from pansr_core.replay.truth import TruthMatcher
from pansr_core.support.background import read_ahead, write_behind
from pansr_core.support.progress import progress_bar


class Replayer:
    """`cameras` are the topics of those of the parameters' cameras that the bag has."""

    def __init__(
        self,
        bag: Bag,
        cameras: dict[str, Topics],
        parameters: NodeParameters,
        selection: Selection,
        use_sim_time: bool,
        is_realtime: bool,
    ) -> None:
        self._bag = bag
        self._cameras = cameras
        self._selection = selection
        self._use_sim_time = use_sim_time
        self._is_realtime = is_realtime
        self._start_ns, self._end_ns = selection.span_ns(bag)
        self._clock = BagClock(self._start_ns)
        # Written between the stages, which would take a full disk for a failure of the model.
        self._outputs: list[tuple[int, Output]] = []
        self._perceptions: list[Perception] = []
        topics = {name: cameras.get(name, Topics()) for name in parameters.cameras}
        self._info_topics = {name: own.camera_info or "" for name, own in topics.items()}
        self.pipeline = Pipeline(
            parameters,
            load_model(parameters.shared),
            {name: own.image or f"{name}/image" for name, own in topics.items()},
            self._clock,
            make,
            lambda output: self._outputs.append((self._clock.time_ns, output)),
        )
        self.statistics = ReplayStatistics(cameras, parameters.shared.map_resolution_m)

    def run(self, out: Path, truth: TruthMatcher | None, signals: list[int]) -> None:
        """Writes into the folder `out`. Stops with a KeyboardInterrupt once `signals` has one."""
        health_tick = Timer(HEALTH_PERIOD_S, lambda: self._note_health(is_tick=True))
        timers = [*self.pipeline.timers, health_tick]
        schedule = Schedule(self.pipeline, self._clock, timers, self._is_realtime, self._note)
        with ExitStack() as stack:
            recorder = Recorder(out, self._cameras, stack)
            write = stack.enter_context(write_behind(threads=1))
            progress = stack.enter_context(progress_bar())
            steps = read_ahead(self._steps())
            stack.callback(steps.close)
            task = progress.add_task("seconds of bag", total=(self._end_ns - self._start_ns) // 1e9)
            for step in steps:
                self._feed(step, schedule)
                self._hand_over(recorder, truth, write)
                progress.update(task, completed=int(self._clock.steady_s()))
                if signals:
                    raise KeyboardInterrupt
                if fault := fatal_fault(self.pipeline):
                    raise PansrError(fault)
            schedule.advance_to(self._end_ns)
            schedule.end()
            self._hand_over(recorder, truth, write)

    def _steps(self) -> Iterator[BagStep]:
        cameras = self.pipeline.parameters.cameras
        streams = {name: CameraStream(cameras[name].image_bits) for name in self._cameras}
        for step in read_steps(self._bag, self._cameras, self._selection, streams):
            # Every image will be used, so it is decoded here, while the model works.
            if step.image and not self._is_realtime:
                with suppress(BadImageError):
                    _ = step.image.rgb
            yield step

    def _feed(self, step: BagStep, schedule: Schedule) -> None:
        for sensor in step.sensors:
            self.pipeline.receive_sensor(*sensor)
        schedule.advance_to(step.time_ns)
        if step.image is None:
            return
        self._note_health()  # the last result may have grown too old since the last tick
        if self._use_sim_time:
            offset_s = self.pipeline.parameters.cameras[step.camera].time_offset_s
            self._clock.trust(step.image.stamp.time_ns + round(offset_s * 1e9))
        self.pipeline.receive_image(step.camera, step.image)
        schedule.take_arrivals()
        self.statistics.skipped = self.pipeline.inbox.skipped.copy()

    def _note(self, outcome: Outcome) -> None:
        if outcome.perception:
            self._perceptions.append(outcome.perception)
            self.statistics.add(outcome.perception, outcome.latency_s)
        else:
            statistics = self.pipeline.cameras[outcome.camera].statistics
            faults = filter(None, (statistics.last_rejection, statistics.last_failure))
            self.statistics.rejected[outcome.camera] += 1
            self.statistics.note(outcome.camera, max(faults, key=lambda fault: fault.time_s).text)
        self._note_health()

    def _note_health(self, is_tick: bool = False) -> None:
        health = self.pipeline.health()
        causes = []
        if not health[BOAT].is_healthy:
            found = statuses(self.pipeline, self._explain_silence, self._info_topics)
            causes = [f"{s.part}: {s.text}" for s in found if s.level != Level.OK]
        cameras = self.pipeline.parameters.cameras
        blind = [name for name in cameras if not health[name].is_healthy]
        to_blame = [name for name in blind if cameras[name].required] or blind
        self.statistics.blindness.add_health(self._clock.steady_s(), causes, to_blame, is_tick)

    def _explain_silence(self, camera: str) -> str:
        return f"no frames on {self.pipeline.cameras[camera].topic}"

    def _hand_over(
        self, recorder: Recorder, truth: TruthMatcher | None, write: Callable[..., None]
    ) -> None:
        write(recorder.record, self._outputs, self._perceptions)
        for frame, segmentation, *_ in self._perceptions:
            if truth:
                write(truth.score, frame.stamp.time_ns, frame.rgb, segmentation)
        self._outputs = []
        self._perceptions = []
