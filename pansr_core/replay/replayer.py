"""Runs the node's pipeline on a bag's frames."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from pansr_core.bags.frames import BagFrame, Selection, read_frames
from pansr_core.bags.reader import Bag
from pansr_core.bags.topics import Topics
from pansr_core.bags.writer import header
from pansr_core.messages.sensors import SENSOR_INPUTS, seconds
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.pipeline.camera import Frame, Pipeline, load_model
from pansr_core.pipeline.parameters import Parameters
from pansr_core.replay.recorder import Recorder
from pansr_core.replay.statistics import ReplayStatistics
from pansr_core.replay.truth import TruthMatcher
from pansr_core.support.background import read_ahead, write_behind
from pansr_core.support.progress import progress_bar


class Replayer:
    """The pipeline's clock is the bag's. It stands still during a frame, unless `is_realtime`."""

    def __init__(
        self,
        bag: Bag,
        topics: Topics,
        camera: str,
        parameters: Parameters,
        use_sim_time: bool,
        is_realtime: bool,
    ) -> None:
        self._bag = bag
        self._topics = topics
        self._camera = camera
        self._use_sim_time = use_sim_time
        self._is_realtime = is_realtime
        self._frame_clock_s = self._frame_started = 0.0
        self._free_at_s = -float("inf")  # when the node's worker would take its next frame
        self.pipeline = Pipeline(
            parameters, load_model(parameters), Sensors(parameters), topics.image or "", self._now_s
        )
        self.statistics = ReplayStatistics()

    def _now_s(self) -> float:
        return self._frame_clock_s + self._is_realtime * (time.monotonic() - self._frame_started)

    def run(
        self,
        selection: Selection,
        out: Path,
        truth: TruthMatcher | None,
        signals: list[int],
    ) -> None:
        bag = self._bag
        bag_s = max((bag.end_ns - bag.start_ns) / 1e9, 1e-3)
        frames_per_s = (bag.counts[self._topics.image or ""] - 1) / bag_s / selection.every
        end_s = bag_s if selection.end_s is None else min(selection.end_s, bag_s)
        with ExitStack() as stack:
            recorder = Recorder(
                out, self.pipeline, self._camera, min(max(frames_per_s, 1), 120), stack
            )
            write = stack.enter_context(write_behind(threads=1))
            progress = stack.enter_context(progress_bar())
            shots = read_ahead(read_frames(bag, self._topics, selection))
            stack.callback(shots.close)
            task = progress.add_task("seconds of bag", total=round(end_s - selection.start_s))
            for shot in shots:
                self._replay(shot, recorder, write, truth)
                progress.update(
                    task, completed=int((shot.time_ns - bag.start_ns) / 1e9 - selection.start_s)
                )
                if signals:
                    raise KeyboardInterrupt

    def _replay(
        self,
        shot: BagFrame,
        recorder: Recorder,
        write: Callable[..., None],
        truth: TruthMatcher | None,
    ) -> None:
        for kind, message in shot.sensors:
            SENSOR_INPUTS[kind].read(self.pipeline.sensors, message)
        if shot.rgb is None:
            self.statistics.rejected += 1
            self.statistics.note(f"rejected on {self._topics.image}: {shot.problem}")
            return
        if self._is_realtime and shot.next_ns is not None and shot.next_ns / 1e9 <= self._free_at_s:
            self.statistics.skipped += 1  # a newer frame arrives before the worker is free
            return

        stamp = shot.header.stamp
        recorded_s = shot.time_ns / 1e9
        arrived_s = seconds(stamp) if self._use_sim_time else recorded_s
        waited_s = max(self._free_at_s - recorded_s, 0) if self._is_realtime else 0
        self._frame_clock_s = arrived_s + waited_s
        self._frame_started = time.monotonic()
        perception = self.pipeline.process(
            Frame(shot.rgb, seconds(stamp), shot.header.frame_id, arrived_s)
        )
        took_s = time.monotonic() - self._frame_started
        rate_hz = self.pipeline.parameters.max_rate_hz
        self._free_at_s = recorded_s + waited_s + max(took_s, 1 / rate_hz if rate_hz else 0)

        stamp_ns = stamp.sec * 10**9 + stamp.nanosec
        write(recorder.record, header(stamp_ns, shot.header.frame_id), shot.time_ns, perception)
        self.statistics.add(recorded_s, perception, waited_s + took_s)
        if truth:
            write(truth.score, stamp_ns, shot.rgb, perception.segmentation)
