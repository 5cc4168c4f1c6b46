"""Runs the pipeline's stages side by side, with at most one frame waiting between two of them.

While the model runs one frame, the one before is finished and the next is decoded. That is done
as late as possible, so that the model always gets a fresh one.
"""

import math
import threading
import time
from collections import deque
from statistics import median

import torch

from pansr_core.pipeline.frames import Arrival, Frame, Inference
from pansr_core.pipeline.pipeline import Pipeline

# A first frame may compile kernels. Later, a frame is stuck at many times the slowest so far.
_FIRST_TIMEOUT_S = 600
_LEAST_TIMEOUT_S = 10
_TIMEOUT_FACTOR = 10
_WINDOW = 9  # frames, by which the next one's times are estimated
_LONGEST_WAIT_S = 1  # a rate limit may change meanwhile


class Stages:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._changed = pipeline.inbox.changed
        self._decoded: Frame | None = None
        self._inferred: Inference | None = None
        self._is_stopping = False
        self._model_free_s = 0.0  # when the model is expected to want a frame
        self._decoding_times_s = deque([0.0], maxlen=_WINDOW)
        self._model_times_s: deque[float] = deque(maxlen=_WINDOW)
        self._slowest_s = 0.0
        self._busy_since_s: dict[str, float] = {}  # by stage
        self._model_threads = torch.get_num_threads()
        self._has_left_the_cores = threading.Event()
        self._threads = [
            threading.Thread(target=stage, name=f"pansr{stage.__name__}", daemon=True)
            for stage in (self._decode, self._infer, self._finish)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Each stage ends after the frame in hand."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()

    @property
    def has_stopped(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def trouble(self, timeout_s: float) -> str:
        """Why no result is to be expected any more, if so. A `timeout_s` of 0 fits the model."""
        fitting_s = max(_LEAST_TIMEOUT_S, _TIMEOUT_FACTOR * self._slowest_s)
        timeout_s = timeout_s or (fitting_s if self._slowest_s else _FIRST_TIMEOUT_S)
        busy_s = time.monotonic() - min(self._busy_since_s.copy().values(), default=math.inf)
        if busy_s > timeout_s:
            return f"the worker is stuck: one frame has taken {busy_s:.0f} s (see stuck_after_s)"
        is_whole = all(thread.is_alive() for thread in self._threads)
        return "" if is_whole or self._is_stopping else "the worker has died"

    def _decode(self) -> None:
        while arrival := self._next_arrival():
            self._busy_since_s["decode"] = started_s = time.monotonic()
            frame = self._pipeline.decode(arrival)
            del self._busy_since_s["decode"], arrival
            if frame:
                self._decoding_times_s.append(time.monotonic() - started_s)
                with self._changed:
                    if self._decoded:
                        self._pipeline.inbox.skipped[frame.camera] += 1
                    self._decoded = frame
                    self._changed.notify_all()
            del frame

    def _next_arrival(self) -> Arrival | None:
        inbox = self._pipeline.inbox
        with self._changed:
            while not self._is_stopping:
                # If the model is late, the frame that waits for it is replaced by a newer one.
                only = self._decoded.camera if self._decoded else None
                wanted_s = self._model_free_s - median(self._decoding_times_s)
                wait_s = max(wanted_s, inbox.next_due_s(only)) - time.monotonic()
                if wait_s <= 0 and (arrival := inbox.take(only)):
                    return arrival
                self._changed.wait(min(wait_s, _LONGEST_WAIT_S))
        return None

    def _infer(self) -> None:
        self._has_left_the_cores.wait()
        torch.set_num_threads(self._model_threads)  # which restores the default of new threads too
        while frame := self._next_frame():
            self._busy_since_s["infer"] = time.monotonic()
            inference = self._pipeline.infer(frame)
            del self._busy_since_s["infer"]
            with self._changed:
                if inference:
                    self._model_times_s.append(inference.model_s)
                    self._slowest_s = max(self._slowest_s, inference.model_s)
                    self._changed.wait_for(lambda: self._is_stopping or not self._inferred)
                    self._inferred = inference
                self._model_free_s = 0
                self._changed.notify_all()
            del frame, inference

    def _next_frame(self) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_stopping or self._decoded)
            frame = self._decoded
            self._decoded = None
            self._model_free_s = time.monotonic() + median(self._model_times_s or [math.inf])
            self._changed.notify_all()
            return None if self._is_stopping else frame

    def _finish(self) -> None:
        # A second team of torch's threads, for the picture checks, would slow the model's down.
        torch.get_num_threads()  # sets this thread up, which would later undo the next line
        torch.set_num_threads(1)
        self._has_left_the_cores.set()
        while inference := self._next_inference():
            self._busy_since_s["finish"] = time.monotonic()
            self._pipeline.finish(inference)
            del self._busy_since_s["finish"], inference

    def _next_inference(self) -> Inference | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_stopping or self._inferred)
            inference = self._inferred
            self._inferred = None
            self._changed.notify_all()
            return None if self._is_stopping else inference
