"""Takes the best source of roll and pitch that passes its checks, and keeps its error steady."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pansr_core.navigation.checks.attitude import (
    BadSourceError,
    ContradictedError,
    Evidence,
    check_attitude,
)
from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.geometry.attitude_sources import LEVEL, Attitude

_LONGEST_HOLD_S = 10
_ERROR_AFTER_FAULT_RAD = math.radians(2)
_STEPS_PER_DOUBLING = 2


class _Refusal(NamedTuple):
    attitude: Attitude
    fault: BlindError


def choose_attitude(
    candidates: Iterator[Attitude], evidence: Evidence
) -> tuple[Attitude, BlindError | None]:
    """With a fault, the attitude is only good for bearings."""
    refusals: list[_Refusal] = []
    for candidate in candidates:
        if not _may_stand_in(candidate.source, refusals):
            continue
        try:
            checked = check_attitude(candidate, evidence)
        except BlindError as fault:
            refusals.append(_Refusal(candidate, fault.detached()))
            continue
        if refusals:
            reason = f"{refusals[0].fault}; {checked.source} is used instead"
            return checked._replace(doubts=(reason, *checked.doubts)), None
        if checked.source == "imu" and checked.doubts:
            return _odometry_instead(checked, next(candidates), evidence), None
        return checked, None
    attitude, first_fault = refusals[0]
    if isinstance(first_fault, BadSourceError):
        attitude = attitude._replace(up=LEVEL, error_rad=_ERROR_AFTER_FAULT_RAD)
    return attitude, first_fault


def _may_stand_in(source: str, refusals: list[_Refusal]) -> bool:
    faults = [fault for attitude, fault in refusals if attitude.source != "accelerometer"]
    if source == "horizon":
        # A camera that contradicts a sensor may be the one at fault.
        return all(isinstance(fault, BadSourceError) for fault in faults)
    # A guess must not hide a failed sensor.
    return source != "fixed" or not faults


def _odometry_instead(doubted: Attitude, following: Attitude, evidence: Evidence) -> Attitude:
    if following.source != "odom":
        return doubted
    try:
        checked = check_attitude(following, evidence)
    except BlindError:
        return doubted
    if checked.doubts:
        return doubted
    return checked._replace(doubts=(f"{doubted.doubts[-1]}; odom is used instead",))


class DoubtMemory:
    """A wrong attitude stays wrong when a shore hides the evidence, so a doubt outlasts its cause.

    It is held for as long as it was seen, so that one frame's stray labels cost only that frame.
    """

    def __init__(self) -> None:
        self._last_s = -math.inf
        self._forget()

    def _forget(self) -> None:
        self._since_s = math.inf
        self._until_s = -math.inf
        self._error_rad = 0.0
        self._error_until_s = -math.inf
        self._doubt = ""

    def steady(
        self, attitude: Attitude, fault: BlindError | None, evidence: Evidence, time_s: float
    ) -> Attitude:
        if time_s <= self._last_s:
            self._forget()
        self._last_s = time_s
        least_rad = math.radians(evidence.settings.attitude_error_deg)
        if isinstance(fault, ContradictedError):
            self._note(max(_ERROR_AFTER_FAULT_RAD, attitude.error_rad), str(fault), time_s)
        if fault:
            return attitude
        if attitude.doubts and attitude.source != "fixed":
            error_rad = _stepped(attitude.error_rad, least_rad)
            self._note(error_rad, attitude.doubts[-1], time_s)
            return attitude._replace(error_rad=self._error_rad)

        self._since_s = math.inf
        if time_s > self._until_s or self._error_rad <= attitude.error_rad:
            return attitude
        if evidence.search(attitude.up).is_confirmed(evidence.tolerance_rad):
            self._forget()
            return attitude
        doubts = (*attitude.doubts, f"a moment ago, {self._doubt}")
        return attitude._replace(error_rad=self._error_rad, doubts=doubts)

    def _note(self, error_rad: float, doubt: str, time_s: float) -> None:
        self._since_s = min(self._since_s, time_s)
        until_s = time_s + min(time_s - self._since_s, _LONGEST_HOLD_S)
        self._until_s = max(self._until_s, until_s)
        if error_rad >= self._error_rad or time_s > self._error_until_s:
            self._error_rad = error_rad
            self._error_until_s = until_s
            self._doubt = doubt


def _stepped(error_rad: float, least_rad: float) -> float:
    """Rounded up to a few values, so that the usable range does not flicker."""
    steps = math.ceil(_STEPS_PER_DOUBLING * math.log2(error_rad / least_rad) - 0.01)
    return least_rad * 2 ** (steps / _STEPS_PER_DOUBLING)
