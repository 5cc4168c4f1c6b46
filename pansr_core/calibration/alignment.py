"""The time offset and the yaw at which the picture's rocking matches the measured rocking."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pansr_core.calibration.estimate import (
    Estimate,
    UndeterminedError,
    jackknife_subsets,
    jackknife_uncertainty,
)

SEARCH_S = 1.5  # to either side
_COARSE_STEP_S = 0.02
_FINE_OFFSETS_S = np.arange(-0.08, 0.0801, 0.001)
_LEAST_SAMPLES = 12
_LEAST_MOTION_RAD = np.radians(0.03)
_MOST_UNEXPLAINED = 0.35  # of the picture's motion, in variance
_LEAST_OFFSET_ERROR_S = 0.004  # a rolling shutter, and the exposure's length
_LEAST_YAW_ERROR_RAD = np.radians(0.3)  # the errors of the lens and of the IMU's axes
_LEVELLING_ERROR_RAD = np.radians(0.5)

_TOO_CALM = "the boat hardly rocks: record in small waves, or rock it by hand"


class Alignment(NamedTuple):
    offset_s: Estimate
    yaw_rad: Estimate  # the turn about the vertical that takes `seen` into `measured`


class _Match(NamedTuple):
    unexplained: np.ndarray  # [T]: the share of the seen variance
    yaw_rad: np.ndarray  # [T]
    misfit: np.ndarray  # [T, N]


def align(
    seen: np.ndarray, measured: Callable[[float], np.ndarray], around_s: float, source: str
) -> Alignment:
    """`seen` [N, 3] are vectors from the pictures, in order of time, in a level frame.

    `measured` gives the same vectors by the boat's attitude, for a time offset; NaN where unknown.
    """
    if len(seen) < _LEAST_SAMPLES:
        raise UndeterminedError(
            "the pictures show too little that stays put: record for longer, with the horizon, "
            "a shore or clouds in view"
        )
    if np.linalg.norm(seen.std(0)) < _LEAST_MOTION_RAD:
        raise UndeterminedError(_TOO_CALM)
    offsets_s = _coarse_offset(seen, measured, around_s) + _FINE_OFFSETS_S
    candidates = np.stack([measured(offset_s) for offset_s in offsets_s])
    is_known = np.isfinite(candidates).all((0, 2))
    if np.count_nonzero(is_known) < _LEAST_SAMPLES:
        raise UndeterminedError("the attitude covers too few of the pictures: record for longer")
    seen = seen[is_known]
    candidates = candidates[:, is_known]

    match = _match(seen, candidates)
    misfit = match.misfit[match.unexplained.argmin()]
    is_sound = misfit <= 5 * np.median(misfit)
    seen = seen[is_sound]
    candidates = candidates[:, is_sound]

    def solve(subset: np.ndarray) -> tuple[float, float]:
        part = _match(seen[subset], candidates[:, subset])
        best = part.unexplained.argmin()
        return offsets_s[best], part.yaw_rad[best]

    offset_s, yaw_rad = solve(np.ones(len(seen), bool))
    others = np.array([solve(subset) for subset in jackknife_subsets(len(seen))])
    if np.isin(others[:, 0], offsets_s[[0, -1]]).any():
        raise UndeterminedError(_TOO_CALM)
    others[:, 1] = np.unwrap(others[:, 1])
    offset_error_s, yaw_error_rad = jackknife_uncertainty(others)
    # Only roll and pitch show the yaw, and a little of each turn passes for them.
    rocking_rad = np.linalg.norm(candidates[len(candidates) // 2, :, :2].std(0))
    leak_rad = _LEVELLING_ERROR_RAD * (seen[:, 2].std() + _LEAST_MOTION_RAD) / (rocking_rad + 1e-9)
    return Alignment(
        Estimate(offset_s, math.hypot(offset_error_s, _LEAST_OFFSET_ERROR_S), source),
        Estimate(yaw_rad, math.hypot(yaw_error_rad, leak_rad, _LEAST_YAW_ERROR_RAD), source),
    )


def _coarse_offset(
    seen: np.ndarray, measured: Callable[[float], np.ndarray], around_s: float
) -> float:
    offsets_s = around_s + np.arange(-SEARCH_S, SEARCH_S + 1e-6, _COARSE_STEP_S)
    unexplained = np.ones(len(offsets_s))
    yaws_rad = np.zeros(len(offsets_s))
    for place, offset_s in enumerate(offsets_s):
        vectors = measured(offset_s)
        is_known = np.isfinite(vectors).all(1)
        if np.count_nonzero(is_known) >= max(_LEAST_SAMPLES, len(seen) / 3):
            match = _match(seen[is_known], vectors[None, is_known])
            unexplained[place] = match.unexplained[0]
            yaws_rad[place] = match.yaw_rad[0]

    inner = unexplained[1:-1]
    minima = 1 + np.flatnonzero((inner < unexplained[:-2]) & (inner <= unexplained[2:]))
    best = unexplained.min()
    minima = minima[unexplained[minima] < min(_MOST_UNEXPLAINED, 1.5 * best + 0.003)]
    if not len(minima):
        raise UndeterminedError(
            f"the picture's motion matches the attitude at no offset within {SEARCH_S} s of "
            f"{around_s:+.1f} s: record with more rocking, turn off picture stabilisation, and "
            "check the IMU's axes and clock"
        )
    # Half a period later, regular rocking looks like that of a camera that faces the other way.
    as_mounted = minima[np.abs(yaws_rad[minima]) < np.pi / 4]
    if len(as_mounted):
        minima = as_mounted
    if np.ptp(offsets_s[minima]) > np.ptp(_FINE_OFFSETS_S):
        raise UndeterminedError(
            "the rocking is so regular that several offsets fit: record with some turns as well"
        )
    return float(offsets_s[minima[unexplained[minima].argmin()]])


def _match(seen: np.ndarray, candidates: np.ndarray) -> _Match:
    """Fits `seen` [N, 3] with each of `candidates` [T, N, 3].

    Tilt and heading have a gain each, as a filter damps the rocking, and some IMUs have no heading.
    """
    seen = seen - seen.mean(0)
    candidates = candidates - candidates.mean(1, keepdims=True)
    seen_tilt = seen[:, 0] + 1j * seen[:, 1]
    tilts = candidates[..., 0] + 1j * candidates[..., 1]
    headings = candidates[..., 2]
    tilt_gains = tilts.conj() @ seen_tilt / (np.sum(np.abs(tilts) ** 2, axis=1) + 1e-18)
    heading_gains = headings @ seen[:, 2] / (np.sum(headings**2, axis=1) + 1e-18)
    misfit = np.hypot(
        np.abs(seen_tilt - tilt_gains[:, None] * tilts),
        seen[:, 2] - heading_gains.clip(0, 2)[:, None] * headings,
    )
    unexplained = np.sum(misfit**2, axis=1) / (np.sum(seen**2) + 1e-18)
    return _Match(unexplained, -np.angle(tilt_gains), misfit)
