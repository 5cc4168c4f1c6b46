"""Whose turn it is: each camera's newest frame waits, and the cameras are served in turn."""

import math
import threading
from collections import Counter
from collections.abc import Callable

from pansr_core.pipeline.clock import Clock
from pansr_core.pipeline.frames import Arrival


class Inbox:
    """Any thread may use it. `changed` is notified of each arrival."""

    def __init__(self, clock: Clock, max_rate_hz: Callable[[str], float]) -> None:
        self.skipped: Counter[str] = Counter()  # by camera: frames that a newer one replaced
        self.changed = threading.Condition()
        self._clock = clock
        self._max_rate_hz = max_rate_hz
        self._waiting: dict[str, Arrival] = {}
        self._served_s: dict[str, float] = {}

    def offer(self, arrival: Arrival) -> None:
        with self.changed:
            if arrival.camera in self._waiting:
                self.skipped[arrival.camera] += 1
            self._waiting[arrival.camera] = arrival
            self.changed.notify_all()

    def next_due_s(self, only: str | None = None) -> float:
        """The steady time from which `take` gives a frame; +inf while none waits."""
        with self.changed:
            return min(self._due_times_s(only).values(), default=math.inf)

    def take(self, only: str | None = None, is_limited: bool = True) -> Arrival | None:
        """Of the cameras that have a frame and are due, the one that was served longest ago.

        Unless `is_limited` by their rates, all are due.
        """
        with self.changed:
            now_s = self._clock.steady_s()
            due_times_s = self._due_times_s(only)
            due = [name for name, due_s in due_times_s.items() if due_s <= now_s or not is_limited]
            if not due:
                return None
            camera = min(due, key=lambda camera: self._served_s.get(camera, -math.inf))
            self._served_s[camera] = now_s
            return self._waiting.pop(camera)

    def _due_times_s(self, only: str | None) -> dict[str, float]:
        return {
            camera: self._served_s.get(camera, -math.inf)
            + 1 / (self._max_rate_hz(camera) or math.inf)
            for camera in self._waiting
            if only in (None, camera)
        }
