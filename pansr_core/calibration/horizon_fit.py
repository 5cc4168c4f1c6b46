"""The horizon of one keyframe, from its waterline."""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration.keyframe import Waterline
from pansr_core.calibration.rays import unit

_LEAST_POINTS = 10
_LEAST_SPAN_RAD = np.radians(15)
_MOST_CONTRADICTING = 0.15
_TRIAL_POINTS = 20


class Dips(NamedTuple):
    """How far each point of a waterline lies below the horizon: a shore is not infinitely far."""

    dips_rad: np.ndarray  # [N]
    doubts_rad: np.ndarray  # [N]: by how much more it may


class Horizon(NamedTuple):
    up: np.ndarray  # [3], in the optical frame
    rays: np.ndarray  # [N, 3]: the points that it rests on, lifted by their dips
    doubts_rad: np.ndarray  # [N]
    is_shore: np.ndarray  # [N]


def fit_horizon(
    waterline: Waterline, dips: Dips, most_doubt_rad: float, pixel_rad: float
) -> Horizon | None:
    """None unless a long, straight line fits, with hardly any water above it or sky below it."""
    rays = unit(waterline.rays + dips.dips_rad[:, None] * waterline.picture_up)
    usable = np.flatnonzero(dips.doubts_rad <= most_doubt_rad)
    if len(usable) < _LEAST_POINTS:
        return None
    trials = rays[usable[np.linspace(0, len(usable) - 1, _TRIAL_POINTS).astype(int)]]
    first, second = np.triu_indices(_TRIAL_POINTS, 1)
    normals = np.cross(trials[first], trials[second])
    normals = unit(normals[np.linalg.norm(normals, axis=1) > _LEAST_SPAN_RAD / 2])
    if not len(normals):
        return None
    normals[normals @ waterline.picture_up < 0] *= -1

    tolerance_rad = 1.5 * pixel_rad
    elevations = normals @ rays.T
    weights = np.zeros(len(rays))
    weights[usable] = weights_of(dips.doubts_rad[usable], pixel_rad) ** 2
    closeness = np.maximum(1 - (elevations / tolerance_rad) ** 2, 0)
    is_too_high = elevations > 2 * tolerance_rad
    is_too_low = elevations < -(2 * tolerance_rad + dips.doubts_rad)
    # Water above the horizon is impossible, while a near shore below it is only unexpected.
    contradicting = np.mean(is_too_high | (is_too_low & (waterline.land_rad == 0)), axis=1)
    best = np.argmax(closeness @ weights / weights.sum() - 3 * contradicting)
    inliers = usable[closeness[best, usable] > 0]
    if len(inliers) < _LEAST_POINTS or contradicting[best] > _MOST_CONTRADICTING:
        return None
    ends = rays[inliers[[len(inliers) // 10, -1 - len(inliers) // 10]]]
    if np.linalg.norm(ends[0] - ends[1]) < _LEAST_SPAN_RAD:
        return None

    up = np.linalg.svd(rays[inliers] * np.sqrt(weights[inliers, None]), full_matrices=False)[2][2]
    up *= np.sign(up @ waterline.picture_up)
    is_shore = waterline.land_rad[inliers] > 3 * pixel_rad
    return Horizon(up, rays[inliers], dips.doubts_rad[inliers], is_shore)


def weights_of(doubts_rad: np.ndarray, pixel_rad: float) -> np.ndarray:
    """For the residuals of points with these doubts; 1 for the true horizon."""
    return pixel_rad / np.hypot(pixel_rad, doubts_rad)
