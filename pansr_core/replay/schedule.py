"""Calls the pipeline's stages and timers in the order, and at the times, that the node would."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from pansr_core.pipeline.frames import Arrival, Inference, Perception
from pansr_core.pipeline.pipeline import Pipeline, Timer
from pansr_core.replay.clock import BagClock

_SETTLED_S = 5  # after max_age_s and this long without a message, the timers have nothing new


class Outcome(NamedTuple):
    camera: str
    perception: Perception | None  # None for a frame that was rejected or failed
    latency_s: float


class _Running(NamedTuple):
    inference: Inference
    arrived_s: float
    took_s: float
    done_ns: int


class Schedule:
    """Unless `is_realtime`, the bag's time stands still during a frame, so none is skipped."""

    def __init__(
        self,
        pipeline: Pipeline,
        clock: BagClock,
        timers: list[Timer],
        is_realtime: bool,
        on_outcome: Callable[[Outcome], None],
    ) -> None:
        self._pipeline = pipeline
        self._clock = clock
        self._is_realtime = is_realtime
        self._on_outcome = on_outcome
        self._due_ns = {timer: clock.time_ns + _period_ns(timer) for timer in timers}
        self._running: _Running | None = None

    def advance_to(self, time_ns: int) -> None:
        """Does all that falls before then. A long gap in the recording is stepped over."""
        settled_s = self._pipeline.parameters.shared.max_age_s + _SETTLED_S
        last_timer_ns = min(time_ns, self._clock.time_ns + round(settled_s * 1e9))
        while (work_ns := self._next_work_ns()) < time_ns:
            self._call_timers(min(work_ns, last_timer_ns))
            self._work(int(work_ns))
        self._call_timers(last_timer_ns)
        self._clock.time_ns = max(self._clock.time_ns, time_ns)
        for timer, due_ns in self._due_ns.items():
            self._due_ns[timer] = max(due_ns, time_ns)

    def take_arrivals(self) -> None:
        """Call it after each image has been given to the pipeline."""
        while not self._is_realtime and (arrival := self._pipeline.inbox.take(is_limited=False)):
            self._start(arrival)
            if self._running:
                self._finish()

    def end(self) -> None:
        """Finishes the frames that still wait, and lets each timer have a last word."""
        while (work_ns := self._next_work_ns()) < math.inf:
            self.advance_to(int(work_ns) + 1)
        for timer in self._due_ns:
            timer.call()

    def _next_work_ns(self) -> float:
        if self._running:
            return self._running.done_ns
        due_s = self._pipeline.inbox.next_due_s()
        if due_s == math.inf:
            return math.inf
        is_due = due_s <= self._clock.steady_s()
        return self._clock.time_ns if is_due else self._clock.time_ns_at(due_s)

    def _work(self, time_ns: int) -> None:
        self._clock.time_ns = time_ns
        if self._running:
            self._finish()
        elif arrival := self._pipeline.inbox.take():
            self._start(arrival)
        else:
            self._clock.time_ns += 1000  # rounding has left it just short of its turn

    def _call_timers(self, until_ns: float) -> None:
        while True:
            timer = min(self._due_ns, key=self._due_ns.__getitem__)
            if self._due_ns[timer] >= until_ns:
                return
            self._clock.time_ns = max(self._clock.time_ns, self._due_ns[timer])
            self._due_ns[timer] += _period_ns(timer)
            timer.call()

    def _start(self, arrival: Arrival) -> None:
        started_s = time.monotonic()
        frame = self._pipeline.decode(arrival)
        inference = frame and self._pipeline.infer(frame)
        if not inference:
            self._on_outcome(Outcome(arrival.camera, None, math.nan))
            return
        took_s = time.monotonic() - started_s
        done_ns = self._clock.time_ns + round(took_s * 1e9)
        self._running = _Running(inference, arrival.arrived_s, took_s, done_ns)

    def _finish(self) -> None:
        assert self._running
        inference, arrived_s, took_s, _ = self._running
        self._running = None
        started_s = time.monotonic()
        perception = self._pipeline.finish(inference)
        before_s = self._clock.now_s() - arrived_s if self._is_realtime else took_s
        latency_s = before_s + time.monotonic() - started_s
        self._on_outcome(Outcome(inference.frame.camera, perception, latency_s))


def _period_ns(timer: Timer) -> int:
    return round(timer.period_s * 1e9)
