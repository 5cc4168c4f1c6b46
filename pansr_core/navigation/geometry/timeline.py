"""Recent samples of one quantity, by time."""

import bisect
import threading
from collections import deque
from operator import itemgetter
from typing import NamedTuple

LONGEST_GAP_S = 0.3  # between two samples that are interpolated
_LONGEST_REACH_S = 0.11  # beyond the first or the last one
_MOST_SAMPLES = 20_000


class Bracket(NamedTuple):
    """The value at some time is `first + (second - first) * share`."""

    first: tuple[float, ...]
    second: tuple[float, ...]
    share: float


class Timeline:
    """One thread may append while another reads."""

    def __init__(self, most_samples: int = _MOST_SAMPLES) -> None:
        self._samples: deque[tuple[float, tuple[float, ...]]] = deque(maxlen=most_samples)
        self._lock = threading.Lock()

    @property
    def newest(self) -> tuple[float, tuple[float, ...]] | None:
        """The last sample's time and values."""
        with self._lock:
            return self._samples[-1] if self._samples else None

    @property
    def newest_s(self) -> float | None:
        newest = self.newest
        return newest[0] if newest else None

    def is_late(self, time_s: float) -> bool:
        """Whether a sample is merely out of order. One from much earlier restarts the timeline."""
        newest_s = self.newest_s
        return newest_s is not None and newest_s - LONGEST_GAP_S < time_s <= newest_s

    def append(self, time_s: float, values: tuple[float, ...]) -> None:
        if self.is_late(time_s):
            return
        with self._lock:
            if self._samples and time_s < self._samples[-1][0]:
                self._samples.clear()  # a bag has looped, or a simulator was reset
            self._samples.append((time_s, values))

    def bracket(self, time_s: float) -> Bracket | None:
        """None unless samples lie close by."""
        with self._lock:
            if not self._samples:
                return None
            later = bisect.bisect(self._samples, time_s, key=itemgetter(0))
            later = min(max(later, 1), len(self._samples) - 1)
            first_s, first = self._samples[max(later - 1, 0)]
            second_s, second = self._samples[later]
        gap_s = second_s - first_s
        reach_s = min(abs(time_s - first_s), abs(time_s - second_s))
        is_between = first_s <= time_s <= second_s and 0 < gap_s <= LONGEST_GAP_S
        if not is_between and reach_s > _LONGEST_REACH_S:
            return None
        has_usable_rate = reach_s / 4 < gap_s <= LONGEST_GAP_S
        if is_between or has_usable_rate:
            return Bracket(first, second, (time_s - first_s) / gap_s)
        nearest = first if abs(time_s - first_s) == reach_s else second
        return Bracket(nearest, nearest, 0)
