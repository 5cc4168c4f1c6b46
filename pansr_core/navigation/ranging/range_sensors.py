"""The recent readings of a boat's lidar and depth camera, which all its cameras share."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.lens import Calibration

# A picture is ranged after the model has run, when newer readings have already arrived.
_KEPT_S = 3.0
_MOST_KEPT = 64
_LEAST_INTERVAL_S = 0.04  # a faster sensor is thinned, which bounds the memory


class Returns(NamedTuple):
    xyz_m: np.ndarray  # [3, N] float32 in the sensor's frame; not finite where nothing returned
    delays_s: np.ndarray | None = None  # [N] float32: when each was measured, from the stamp


class Reading:
    """One cloud or depth image. It is decoded only if a picture needs it."""

    def __init__(self, stamp_s: float, frame_id: str, decode: Callable[[], Returns]) -> None:
        self.stamp_s = stamp_s
        self.frame_id = frame_id
        self.decode = decode  # raises a PansrError for a bad message


class RangeSensor:
    """One thread may add while others read."""

    def __init__(self, name: str) -> None:
        self.name = name  # as in `range_source`
        self._readings: deque[Reading] = deque(maxlen=_MOST_KEPT)
        self._lock = threading.Lock()

    def add(self, reading: Reading) -> None:
        with self._lock:
            readings = self._readings
            if readings:
                interval_s = reading.stamp_s - readings[-1].stamp_s
                if interval_s < -_KEPT_S:
                    readings.clear()  # a bag has looped, or a simulator was reset
                elif interval_s < _LEAST_INTERVAL_S:
                    return
            readings.append(reading)
            while readings[0].stamp_s < reading.stamp_s - _KEPT_S:
                readings.popleft()

    def nearest(self, time_s: float) -> Reading | None:
        """The one stamped nearest to `time_s`; None only if the sensor was never heard."""
        with self._lock:
            return min(self._readings, key=lambda r: abs(r.stamp_s - time_s), default=None)


class RangeSensors:
    def __init__(self) -> None:
        self.lidar = RangeSensor("lidar")
        self.depth = RangeSensor("depth")
        self.depth_calibration: Calibration | None = None
