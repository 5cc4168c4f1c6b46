"""Times a predictor, from a frame in host memory to labels and obstacles in host memory."""

import itertools
import resource
import time
from collections import defaultdict

import numpy as np
import torch

from pansr_core.inference.predictor import Predictor

_LEAST_FRAMES = 3


class StageTimer:
    """Keeps the milliseconds of each lap by stage, waiting for a GPU."""

    def __init__(self, device: torch.device) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)
        self._device = device
        self._last = 0.0

    def start(self) -> float:
        self._last = time.perf_counter()
        return self._last

    def lap(self, stage: str) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        started = self._last
        ended = self.start()
        self.times[stage].append(1000 * (ended - started))


def time_stages(
    predictor: Predictor, pictures: list[np.ndarray], seconds: float
) -> dict[str, list[float]]:
    """Milliseconds for each frame, by stage and in `total`, after a warm-up at every size."""
    one_of_each_size = {picture.shape: picture for picture in pictures}
    for picture in one_of_each_size.values():
        predictor(picture)
    timer = StageTimer(predictor.device)
    on_gpu = predictor.device.type == "cuda"
    times = timer.times
    end = time.perf_counter() + seconds
    for picture in itertools.cycle(pictures):
        started = timer.start()
        predictor(picture, timer.lap)
        if on_gpu:  # waiting between the stages slows a frame down, so time a whole one too
            started = time.perf_counter()
            predictor(picture)
        times["total"].append(1000 * (time.perf_counter() - started))
        if len(times["total"]) >= _LEAST_FRAMES and time.perf_counter() > end:
            break
    return times


def percentiles(milliseconds: list[float]) -> dict[str, float]:
    return {
        f"p{share}_ms": round(float(np.percentile(milliseconds, share)), 2) for share in (50, 99)
    }


def peak_memory_mb(device: torch.device) -> dict[str, int]:
    """Of this process so far. The GPU's is what torch reserved, without CUDA's own context."""
    peaks = {"host": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}
    if device.type == "cuda":
        peaks["gpu"] = torch.cuda.max_memory_reserved(device)
    return {name: round(size / 1e6) for name, size in peaks.items()}
