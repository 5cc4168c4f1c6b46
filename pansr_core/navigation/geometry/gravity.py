"""Which way is up by an IMU's accelerometer and gyro, whatever its orientation says.

The specific force is averaged in axes that the gyro holds still, so that rocking is followed
while waves and vibration cancel. It runs for every message, so it uses plain floats.
"""

import math
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.poses import Quaternion, Vector
from pansr_core.navigation.geometry.timeline import LONGEST_GAP_S, Timeline

GRAVITY_MPS2 = 9.81
_TIME_CONSTANT_S = 1.5  # of each of two stages
_UNAIDED_TIME_CONSTANT_S = 0.05  # where nothing says how the IMU turns
_RECENT_S = 1.0  # over which the scatter is taken
_MISFIT_S = 0.1
_LEAST_STEP_RAD = math.radians(2)  # of an orientation, from one sample to the next
_LEAST_SCATTER_SHARE = 0.15  # what the two stages leave of waves three seconds long
_MOST_FORCE = 1000
_MOST_RATE = 1000


class Gravity(NamedTuple):
    up: np.ndarray  # [3], a unit vector in the IMU's frame
    error_rad: float  # of `up`, from waves and vibration
    turn_rate: float  # about the vertical in rad/s, unsigned and smoothed
    misfit_rad: float  # the recent root mean square of the force's angle to the orientation's up
    heading_rad: float | None  # the gyro's integral, from an arbitrary start


class GravityFilter(Timeline):
    def __init__(self) -> None:
        super().__init__()
        self._heading_rad = 0.0
        self._has_gyro = False
        self._restart((0, 0, 0), (0, 0, 0), None)

    def _restart(self, force: Vector, rate: Vector, stated_up: Vector | None) -> None:
        self._first_stage = force
        self._second_stage = force
        self._force = force
        self._rate = rate
        self._stated_up = stated_up
        self._count = 0
        self._age_s = 0.0
        self._scatter2 = 0.0
        self._misfit2 = 0.0
        self._turn_rate = 0.0

    def add(
        self, time_s: float, force: Vector, rate: Vector, orientation: Quaternion | None = None
    ) -> None:
        """`force` is in m/s² or in g, and `rate` in rad/s; all zeros mean not measured."""
        size = math.hypot(*force)
        if not (0 < size < _MOST_FORCE and math.hypot(*rate) < _MOST_RATE) or self.is_late(time_s):
            return
        stated_up = _up_of(orientation) if orientation else None
        newest_s = self.newest_s
        gap_s = math.inf if newest_s is None else time_s - newest_s
        if not 0 < gap_s <= LONGEST_GAP_S:
            self._restart(force, rate, stated_up)
            gap_s = 0.0
        self._has_gyro = self._has_gyro or any(rate)
        is_aided = self._carry(force, rate, stated_up, gap_s)
        self._count += 1
        self._age_s += gap_s

        # At first they are plain means, so that a short recording can be judged too.
        time_constant_s = _TIME_CONSTANT_S if is_aided else _UNAIDED_TIME_CONSTANT_S
        share = gap_s / (gap_s + time_constant_s)
        self._first_stage = _towards(self._first_stage, force, max(share, 1 / self._count))
        second_share = min(max(share, 3 / self._count), 1)
        self._second_stage = _towards(self._second_stage, self._first_stage, second_share)

        mean = self._second_stage
        mean_size = math.hypot(*mean) or 1.0
        turn_rate = (rate[0] * mean[0] + rate[1] * mean[1] + rate[2] * mean[2]) / mean_size
        self._heading_rad += turn_rate * gap_s
        recent = max(gap_s / (gap_s + _RECENT_S), 1 / self._count)
        self._scatter2 += ((math.dist(force, mean) / mean_size) ** 2 - self._scatter2) * recent
        self._turn_rate += (abs(turn_rate) - self._turn_rate) * max(share / 2, 1 / self._count)
        direction = (force[0] / size, force[1] / size, force[2] / size)
        misfit = math.dist(direction, stated_up) if stated_up else 2
        misfit_share = max(gap_s / (gap_s + _MISFIT_S), 1 / self._count)
        self._misfit2 += (misfit**2 - self._misfit2) * misfit_share

        left_share = max(_LEAST_SCATTER_SHARE, 1 / (1 + 2 * self._age_s)) if is_aided else 1
        error_rad = math.sqrt(self._scatter2) * left_share
        misfit_rad = math.sqrt(self._misfit2)
        self.append(time_s, (*mean, error_rad, self._turn_rate, misfit_rad, self._heading_rad))

    def _carry(self, force: Vector, rate: Vector, stated_up: Vector | None, gap_s: float) -> bool:
        """Turns the means with the IMU. False if nothing says how it turned."""
        before = self._stated_up
        earlier_rate = self._rate
        force_turn_rad = math.dist(force, self._force) / math.hypot(*force)
        self._force = force
        self._stated_up = stated_up
        self._rate = rate
        turn: Vector
        if self._has_gyro:
            x, y, z = _towards(earlier_rate, rate, 0.5)
            turn = (-x * gap_s, -y * gap_s, -z * gap_s)
        elif before and stated_up and stated_up != (0, 0, 1):
            turn = _cross(before, stated_up)
            if math.hypot(*turn) > max(_LEAST_STEP_RAD, 2 * force_turn_rad):
                return True  # the orientation jumped, and the IMU did not
        else:
            return False
        self._first_stage = _turned(self._first_stage, turn)
        self._second_stage = _turned(self._second_stage, turn)
        return True

    def at(self, time_s: float) -> Gravity | None:
        """None unless samples lie close by, and show gravity: some drivers subtract it."""
        bracket = self.bracket(time_s)
        if bracket is None:
            return None
        first = np.array(bracket.first)
        values = first + (bracket.second - first) * bracket.share
        error_rad, turn_rate, misfit_rad = bracket.second[3:6]
        size = float(np.linalg.norm(values[:3]))
        is_in_g = abs(size - 1) < 0.1 and error_rad < 0.1
        if abs(size / GRAVITY_MPS2 - 1) > 0.3 and not is_in_g:
            return None
        heading_rad = float(values[6]) if self._has_gyro else None
        return Gravity(values[:3] / size, error_rad, turn_rate, misfit_rad, heading_rad)


def _up_of(quaternion: Quaternion) -> Vector:
    x, y, z, w = quaternion
    return 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)


def _towards(start: Vector, end: Vector, share: float) -> Vector:
    x, y, z = start
    return x + (end[0] - x) * share, y + (end[1] - y) * share, z + (end[2] - z) * share


def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _turned(vector: Vector, turn: Vector) -> Vector:
    """By a small rotation vector. Cayley's form keeps the length."""
    once = _cross(turn, vector)
    twice = _cross(turn, once)
    scale = 1 / (1 + math.hypot(*turn) ** 2 / 4)
    return (
        vector[0] + (once[0] + twice[0] / 2) * scale,
        vector[1] + (once[1] + twice[1] / 2) * scale,
        vector[2] + (once[2] + twice[2] / 2) * scale,
    )
