"""One thread that serves the cameras in turn, always with a camera's newest frame."""

import math
import threading
import time
from collections import Counter
from typing import Any, Protocol

# A first frame may compile kernels. Later, a frame is stuck at many times the slowest so far.
_FIRST_FRAME_S = 600
_LEAST_PATIENCE_S = 10
_PATIENCE_FACTOR = 10


class Source(Protocol):
    @property
    def max_rate_hz(self) -> float: ...

    def process(self, frame: Any) -> bool:
        """Whether the model ran."""


class Worker:
    def __init__(self) -> None:
        self.skipped: Counter[Source] = Counter()  # frames that a newer one replaced
        self._waiting: dict[Source, Any] = {}
        self._last_start_s: dict[Source, float] = {}
        self._busy_since_s: float | None = None
        self._slowest_s: float | None = None
        self._is_stopping = False
        self._changed = threading.Condition()
        self.thread = threading.Thread(target=self._run, name="pansr_worker", daemon=True)
        self.thread.start()

    def offer(self, source: Source, frame: Any) -> None:
        with self._changed:
            self.skipped[source] += source in self._waiting
            self._waiting[source] = frame
            self._changed.notify()

    def stop(self) -> None:
        """The thread ends after the frame in hand."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify()

    def trouble(self, patience_s: float) -> str:
        """Why no result is to be expected any more, if so. A `patience_s` of 0 fits the model."""
        since_s = self._busy_since_s
        slowest_s = self._slowest_s
        fitting_s = (
            max(_LEAST_PATIENCE_S, _PATIENCE_FACTOR * slowest_s) if slowest_s else _FIRST_FRAME_S
        )
        busy_s = 0 if since_s is None else time.monotonic() - since_s
        if busy_s > (patience_s or fitting_s):
            return f"the worker is stuck: one frame has taken {busy_s:.0f} s (see stuck_after_s)"
        return "" if self.thread.is_alive() or self._is_stopping else "the worker has died"

    def _run(self) -> None:
        while turn := self._next_turn():
            self._busy_since_s = self._last_start_s[turn[0]] = started_s = time.monotonic()
            if turn[0].process(turn[1]):
                self._slowest_s = max(self._slowest_s or 0, time.monotonic() - started_s)
            self._busy_since_s = turn = None

    def _next_turn(self) -> tuple[Source, Any] | None:
        """Of the cameras that have a frame and are due, the one that was served longest ago."""
        with self._changed:
            while not self._is_stopping:
                starts = {s: self._last_start_s.get(s, -math.inf) for s in self._waiting}
                waits = {
                    source: start + 1 / (source.max_rate_hz or math.inf) - time.monotonic()
                    for source, start in starts.items()
                }
                if due := [source for source, wait_s in waits.items() if wait_s <= 0]:
                    source = min(due, key=starts.__getitem__)
                    return source, self._waiting.pop(source)
                self._changed.wait(min([1, *waits.values()]))  # a rate limit may change
        return None
