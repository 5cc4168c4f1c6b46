"""What has happened to one camera's frames lately. Times are steady ones."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from pansr_core.pipeline.clock import Clock

_WINDOW = 20  # frames


class Timing(NamedTuple):
    finished_s: float
    model_s: float
    processing_s: float  # decoding, the model and publishing
    latency_s: float  # from the exposure


class Fault(NamedTuple):
    text: str
    time_s: float


class FrameStatistics:
    def __init__(self, clock: Clock) -> None:
        self.received = 0
        self.processed = 0
        self.rejected = 0
        self.failed = 0
        self.failures_in_a_row: list[Fault] = []
        self.last_received_s = clock.steady_s()
        self.last_rejection: Fault | None = None
        self.last_failure: Fault | None = None
        self._clock = clock
        self._timings: deque[Timing] = deque(maxlen=_WINDOW)

    def count_received(self) -> None:
        self.received += 1
        self.last_received_s = self._clock.steady_s()

    def count_processed(self, timing: Timing) -> None:
        self.processed += 1
        self.failures_in_a_row = []
        self._timings.append(timing)

    def count_rejected(self, text: str) -> None:
        self.rejected += 1
        self.last_rejection = Fault(text, self._clock.steady_s())

    def count_failed(self, text: str) -> None:
        self.last_failure = Fault(text, self._clock.steady_s())
        self.failed += 1
        self.failures_in_a_row = [*self.failures_in_a_row[-_WINDOW:], self.last_failure]

    @property
    def last_processed_s(self) -> float:
        return self._timings[-1].finished_s if self._timings else -math.inf

    def recent_figures(self) -> dict[str, float]:
        """The rate, which falls when results stop, and median times."""
        timings = self._timings.copy()
        if not timings:
            return {"rate_hz": 0}
        span_s = max(self._clock.steady_s() - timings[0].finished_s, 1e-9)
        return {
            "rate_hz": (len(timings) - 1) / span_s,
            "model_ms": 1000 * median(timing.model_s for timing in timings),
            "processing_ms": 1000 * median(timing.processing_s for timing in timings),
            "latency_ms": 1000 * median(timing.latency_s for timing in timings),
        }
