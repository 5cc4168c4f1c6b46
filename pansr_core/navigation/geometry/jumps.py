"""Tells a jump of the odometry or of a heading from the boat's own motion."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pansr_core.navigation.geometry.poses import PoseHistory, Quaternion, Vector, is_usable

_POSITION_NOISE_M = 1.0
_MOST_SPEED_MPS = 20
_MOST_ACCELERATION_MPS2 = 5
_HEADING_NOISE_RAD = math.radians(3)
_MOST_TURN_RATE = 1.5  # rad/s
_MOST_TURN_RATE_CHANGE = 0.6  # rad/s from one sample to the next, without an IMU's word
_SMOOTHING_S = 0.2  # of the rates, which noise would swamp at 400 Hz
_MOST_STEPS = 64

# The turns in radians that other sensors measured between two times.
Witness = Callable[[float, float], list[float]]


@dataclass
class _Step:
    """Between two samples, where the pose did not go on as before."""

    before_s: float
    after_s: float
    turn_rad: float
    is_abrupt: bool  # it is a jump unless a witness turned likewise
    is_jump: bool | None  # None until the witnesses have been asked

    def settle(self, witness: Witness) -> None:
        turns = witness(self.before_s, self.after_s)
        misses = [abs(math.remainder(turn - self.turn_rad, math.tau)) for turn in turns]
        self.is_jump = min(misses) > _HEADING_NOISE_RAD if misses else self.is_abrupt


class Epoch(NamedTuple):
    number: int
    since_s: float  # the first sample after the last jump


class BoatHistory(PoseHistory):
    """The poses of a frame on the boat, in epochs between which they must not be compared."""

    # The driver has never sent anything but exactly zero for roll and pitch; None if not known.
    is_planar: bool | None = None

    def __init__(self) -> None:
        super().__init__()
        self._steps: deque[_Step] = deque()
        self._steps_lock = threading.Lock()
        self._earlier_jumps = 0
        self._frames = ("", "")
        self._velocity_mps: complex | None = None  # x + iy
        self._turn_rate = 0.0

    def add(self, time_s: float, quaternion: Quaternion, position: Vector = (0, 0, 0)) -> None:
        if not is_usable(quaternion, position) or self.is_late(time_s):
            return
        if newest := self.newest:
            before_s, before = newest
            if time_s < before_s:
                self._restart()
            else:
                moved_m = complex(position[0] - before[4], position[1] - before[5])
                self._follow(before_s, time_s, moved_m, _turn_between(before[:4], quaternion))
        self._frames = (self.parent, self.child)
        self.append(time_s, (*quaternion, *position))

    def epoch_at(self, time_s: float, witness: Witness) -> Epoch:
        """A time between the two samples of a jump belongs to the later epoch."""
        with self._steps_lock:
            steps = [step for step in self._steps if step.before_s < time_s]
            earlier_jumps = self._earlier_jumps
        for step in steps:
            if step.is_jump is None:
                step.settle(witness)
        jumps = [step.after_s for step in steps if step.is_jump]
        return Epoch(earlier_jumps + len(jumps), max(jumps, default=-math.inf))

    def _restart(self) -> None:
        with self._steps_lock:
            self._earlier_jumps += 1 + sum(1 for step in self._steps if step.is_jump)
            self._steps.clear()
        self._velocity_mps = None
        self._turn_rate = 0.0

    def _follow(self, before_s: float, after_s: float, moved_m: complex, turn_rad: float) -> None:
        gap_s = after_s - before_s
        if self._velocity_mps is None:
            excess_m = abs(moved_m) - _MOST_SPEED_MPS * gap_s
        else:
            leeway_m = _MOST_ACCELERATION_MPS2 * gap_s * (gap_s / 2 + _SMOOTHING_S)
            excess_m = abs(moved_m - self._velocity_mps * gap_s) - leeway_m
        is_jump = (
            excess_m > _POSITION_NOISE_M
            or abs(turn_rad) > _HEADING_NOISE_RAD + _MOST_TURN_RATE * gap_s
            or self._frames != (self.parent, self.child)
        )
        surprise_rad = abs(math.remainder(turn_rad - self._turn_rate * gap_s, math.tau))
        if is_jump or surprise_rad > _HEADING_NOISE_RAD:
            is_abrupt = surprise_rad > _HEADING_NOISE_RAD + _MOST_TURN_RATE_CHANGE * gap_s
            self._remember(_Step(before_s, after_s, turn_rad, is_abrupt, is_jump or None))
        if is_jump:
            self._velocity_mps = None
            return
        share = min(gap_s / _SMOOTHING_S, 1)
        self._turn_rate += (turn_rad / gap_s - self._turn_rate) * share
        if self._velocity_mps is None:
            self._velocity_mps = moved_m / gap_s
        self._velocity_mps += (moved_m / gap_s - self._velocity_mps) * share

    def _remember(self, step: _Step) -> None:
        with self._steps_lock:
            self._steps.append(step)
            if len(self._steps) > _MOST_STEPS and self._steps.popleft().is_jump:
                self._earlier_jumps += 1


def _turn_between(before: Quaternion, after: Quaternion) -> float:
    """About the parent's vertical, however the sensor is mounted."""
    x0, y0, z0, w0 = before
    x1, y1, z1, w1 = after
    # Two parts of the product of `after` and the inverse of `before`.
    z = z1 * w0 - w1 * z0 - x1 * y0 + y1 * x0
    w = w1 * w0 + x1 * x0 + y1 * y0 + z1 * z0
    return math.remainder(2 * math.atan2(z, w), math.tau)
