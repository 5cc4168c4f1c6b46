"""The camera's height, from things that stay put while the odometry says how far the boat went."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from pansr_core.calibration.estimate import Estimate, UndeterminedError
from pansr_core.calibration.rays import bearings_of, depressions_of
from pansr_core.navigation.geometry.camera_pose import wrapped

ADVICE = "pass a buoy 5 to 10 m to one side with odometry running, or give --distance"
_HEIGHTS_M = np.geomspace(0.15, 40, 100)
_LEAST_SIGHTINGS = 5
_LEAST_DEPRESSION_RAD = np.radians(1)
_MOST_WIDTH_RAD = np.radians(20)
_BEARING_ERROR_RAD = np.radians(0.4)
_POSITION_ERROR_M = 0.15
_ODOMETRY_SCALE_ERROR = 0.03
_MOST_ERROR_OF_ONE = 0.35  # as a share of the height
_LEAST_TRAVEL_M = 2
_LEAST_SWING_RAD = np.radians(6)
_LEAST_APPROACH = 1.25  # the farthest range over the nearest
_MOST_SEEDS = 60
_LEAST_APART_M = 4


class Sightings(NamedTuple):
    """Of things, in the world's axes."""

    keyframes: np.ndarray  # [N]
    cameras_m: np.ndarray  # [N, 3]: where the camera was; z from its resting height
    bearings_rad: np.ndarray  # [N]
    depressions_rad: np.ndarray  # [N]: of the water below a thing's middle
    is_buoy: np.ndarray  # [N]

    def where(self, chosen: np.ndarray) -> "Sightings":
        return Sightings._make(field[chosen] for field in self)


class Errors(NamedTuple):
    """Standard deviations."""

    pixel_rad: float  # of one waterline
    tilt_rad: float  # shared by all depressions
    yaw_rad: float  # shared by all bearings


class _Passed(NamedTuple):
    height_m: float
    uncertainty_m: float
    position_m: np.ndarray
    is_buoy: bool


def sight(outline_rays: np.ndarray, pixel_rad: float) -> tuple[float, float] | None:
    """The bearing and depression of a thing with this outline [N, 3], if it is worth following."""
    middle_rad = bearings_of(outline_rays.mean(0))
    sides_rad = wrapped(bearings_of(outline_rays) - middle_rad)
    width_rad = np.ptp(sides_rad) + pixel_rad
    nearest_rad = depressions_of(outline_rays).max() + pixel_rad / 2
    if width_rad > _MOST_WIDTH_RAD or nearest_rad < _LEAST_DEPRESSION_RAD:
        return None
    # Taken to be round, its middle lies half its width behind its nearest point.
    depression_rad = np.arctan(np.tan(nearest_rad) * (1 - np.sin(width_rad / 2)))
    return middle_rad + (sides_rad.min() + sides_rad.max()) / 2, depression_rad


def height_from_passing(sightings: Sightings, errors: Errors) -> Estimate:
    """In metres. A boat under way would mislead, so it takes a buoy or two things that agree."""
    passed = _passed_things(sightings, errors)
    groups = [[other for other in passed if _agree(one, other)] for one in passed]
    groups = [group for group in groups if _is_credible(group)]
    if not groups:
        raise UndeterminedError(f"no buoy was passed closely, nor two other fixed things: {ADVICE}")
    group = max(groups, key=lambda members: sum(one.uncertainty_m**-2 for one in members))
    buoys = sum(one.is_buoy for one in passed)
    if buoys and 2 * sum(one.is_buoy for one in group) <= buoys:
        raise UndeterminedError(f"the things that were passed disagree: {ADVICE}")
    uncertainties_m = np.array([one.uncertainty_m for one in group])
    height_m = np.average([one.height_m for one in group], weights=uncertainties_m**-2)
    # Their errors have common causes, so more things do not make it smaller.
    uncertainty_m = np.hypot(uncertainties_m.min(), _ODOMETRY_SCALE_ERROR * height_m)
    return Estimate(height_m, uncertainty_m, f"odometry and {len(group)} passed thing(s)")


def _agree(one: _Passed, other: _Passed) -> bool:
    return abs(one.height_m - other.height_m) <= max(one.uncertainty_m, other.uncertainty_m)


def _is_credible(group: list[_Passed]) -> bool:
    apart_m = np.linalg.norm(np.ptp([one.position_m for one in group], axis=0))
    return any(one.is_buoy for one in group) or bool(apart_m > _LEAST_APART_M)


def _passed_things(sightings: Sightings, errors: Errors) -> list[_Passed]:
    passed = []
    sightings = sightings.where(np.argsort(-sightings.depressions_rad))
    for _ in range(_MOST_SEEDS):
        if len(sightings.keyframes) < _LEAST_SIGHTINGS:
            break
        members, height_m = _same_as_first(sightings, errors)
        if len(members) < _LEAST_SIGHTINGS:
            members = np.array([0])
        elif thing := _triangulate(sightings.where(members), height_m, errors):
            passed.append(thing)
        sightings = sightings.where(np.delete(np.arange(len(sightings.keyframes)), members))
    return passed


def _place_of_first(sightings: Sightings, height_m: float) -> np.ndarray:
    camera_m = sightings.cameras_m[0]
    range_m = (height_m + camera_m[2]) / np.tan(sightings.depressions_rad[0])
    bearing_rad = sightings.bearings_rad[0]
    return camera_m[:2] + range_m * np.array([np.cos(bearing_rad), np.sin(bearing_rad)])


def _misses(
    sightings: Sightings, place_m: np.ndarray, height_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """In bearing and in depression, if they all were of a thing at `place_m`."""
    rays = np.append(place_m, -height_m) - sightings.cameras_m
    return (
        wrapped(sightings.bearings_rad - bearings_of(rays)),
        sightings.depressions_rad - depressions_of(rays),
    )


def _same_as_first(sightings: Sightings, errors: Errors) -> tuple[np.ndarray, float]:
    """The sightings of the first one's thing, at the height that finds the most."""
    bearing_gate = np.radians(1.5) + 0.1 * sightings.depressions_rad
    depression_gate = 3 * errors.pixel_rad + 0.08 * sightings.depressions_rad
    best_score = 0.0
    best = np.array([0]), 1.0
    for height_m in _HEIGHTS_M:
        across, down = _misses(sightings, _place_of_first(sightings, height_m), height_m)
        closeness = 1 - (across / bearing_gate) ** 2 - (down / depression_gate) ** 2
        closest = np.argsort(-closeness)[: np.count_nonzero(closeness > 0)]
        one_a_keyframe = np.unique(sightings.keyframes[closest], return_index=True)[1]
        members = np.sort(closest[one_a_keyframe])
        if closeness[members].sum() > best_score:
            best_score = closeness[members].sum()
            best = members, height_m
    return best


def _was_passed(sightings: Sightings) -> bool:
    """Without parallax, any height fits."""
    travel_m = np.linalg.norm(np.ptp(sightings.cameras_m[:, :2], axis=0))
    swing_rad = np.ptp(wrapped(sightings.bearings_rad - sightings.bearings_rad[0]))
    farthest_rad, nearest_rad = np.percentile(sightings.depressions_rad, (10, 90))
    has_parallax = swing_rad > _LEAST_SWING_RAD or nearest_rad > _LEAST_APPROACH * farthest_rad
    return bool(travel_m > _LEAST_TRAVEL_M and has_parallax)


def _triangulate(sightings: Sightings, height_m: float, errors: Errors) -> _Passed | None:
    if not _was_passed(sightings):
        return None
    position_error_rad = _POSITION_ERROR_M / height_m * np.tan(sightings.depressions_rad)
    bearing_error_rad = np.hypot(_BEARING_ERROR_RAD, position_error_rad)
    depression_error_rad = np.hypot(errors.pixel_rad, 0.02 * sightings.depressions_rad)

    def residuals(unknowns: np.ndarray) -> np.ndarray:
        height_m, x_m, y_m, yaw_bias, tilt_bias = unknowns
        across, down = _misses(sightings, np.array([x_m, y_m]), height_m)
        return np.concatenate([
            (across - yaw_bias * errors.yaw_rad) / bearing_error_rad,
            (down - tilt_bias * errors.tilt_rad) / depression_error_rad,
            [yaw_bias, tilt_bias],
        ])  # fmt: skip

    fit = least_squares(residuals, [height_m, *_place_of_first(sightings, height_m), 0, 0])
    misfit = np.sqrt(np.mean(fit.fun**2))
    variance = np.linalg.inv(fit.jac.T @ fit.jac + 1e-9 * np.eye(5))[0, 0]
    uncertainty_m = 2 * max(1, misfit) * np.sqrt(abs(variance))
    needs_large_bias = np.abs(fit.x[3:]).max() > 2.5
    is_sure = fit.x[0] < _HEIGHTS_M[-1] and uncertainty_m < _MOST_ERROR_OF_ONE * fit.x[0]
    if misfit > 1.5 or needs_large_bias or not is_sure:
        return None
    return _Passed(fit.x[0], uncertainty_m, fit.x[1:3], bool(sightings.is_buoy.mean() > 0.5))
