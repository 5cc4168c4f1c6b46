"""A thread that always works on the newest frame."""

import threading
import time
from collections.abc import Callable
from typing import Any


class NewestFrameWorker:
    def __init__(self, process: Callable[[Any], None], max_rate_hz: Callable[[], float]) -> None:
        self.skipped = 0  # frames that a newer one replaced
        self._process, self._max_rate_hz = process, max_rate_hz
        self._waiting: Any = None
        self._is_stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="pansr_worker", daemon=True)
        self._thread.start()

    def offer(self, frame: Any) -> None:
        with self._changed:
            self.skipped += self._waiting is not None
            self._waiting = frame
            self._changed.notify()

    def stop(self) -> None:
        """Waits for the frame in hand."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        started = -float("inf")
        while (frame := self._next_frame(started)) is not None:
            started = time.monotonic()
            self._process(frame)

    def _next_frame(self, last_start: float) -> Any:
        with self._changed:
            while not self._is_stopping:
                rate = self._max_rate_hz()
                wait_s = last_start + 1 / rate - time.monotonic() if rate else 0
                if self._waiting is not None and wait_s <= 0:
                    frame, self._waiting = self._waiting, None
                    return frame
                self._changed.wait(min(wait_s, 1) if wait_s > 0 else None)
        return None
