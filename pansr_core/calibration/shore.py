"""How far a shoreline lies below the horizon: the camera's height over the shore's distance.

Taking a near shore for the horizon would make every range too long.
"""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration.horizon_fit import Dips
from pansr_core.calibration.keyframe import Waterline
from pansr_core.calibration.rays import bearings_of, depressions_of
from pansr_core.navigation.geometry.camera_pose import wrapped

LEAST_LAND_HEIGHT_M = 15  # assumed of trees, towns and hills, where nothing measures the distance
_LEAST_SPEED_MPS = 0.7  # assumed across the line of sight, where there is no odometry
_WINDOW_S = 12
_BEARING_ERROR_RAD = np.radians(0.1)
_MOST_DIP_ERROR_RAD = np.radians(0.25)
_MOST_ABOVE_WATERLINE_RAD = np.radians(2)  # what is higher may stand far behind it
_NEIGHBOURHOOD_RAD = np.radians(5)


class ShoreTracks(NamedTuple):
    """F features of the land, in K keyframes."""

    times_s: np.ndarray  # [K]
    camera_to_world: np.ndarray  # [K, 3, 3]
    rays: np.ndarray  # [K, F, 3] in the world; NaN where a feature is not seen
    positions_m: np.ndarray | None  # [K, 2] of the camera, if there is odometry


def dips_by_looks(waterline: Waterline, height_m: float, pixel_rad: float) -> Dips:
    """The horizon lies between the waterline and the skyline, and near the foot of tall land."""
    land_rad = waterline.land_rad
    doubts_rad = land_rad * min(1.0, height_m / LEAST_LAND_HEIGHT_M)
    # A straight skyline is a wall or a quay, which may be no taller than the camera.
    is_land = np.isfinite(land_rad) & (land_rad > 0)
    for run in np.split(np.arange(len(land_rad)), np.flatnonzero(np.diff(is_land)) + 1):
        if len(run) < 3 or not is_land[run[0]]:
            continue
        along = np.linalg.norm(waterline.rays[run] - waterline.rays[run[0]], axis=1)
        straight = np.polyval(np.polyfit(along, land_rad[run], 2 if len(run) > 8 else 1), along)
        if np.percentile(np.abs(land_rad[run] - straight), 80) < pixel_rad:
            doubts_rad[run] = land_rad[run]
    return Dips(np.zeros(len(land_rad)), doubts_rad)


def dips_by_parallax(
    keyframe: int, waterline: Waterline, by_looks: Dips, tracks: ShoreTracks, height_m: float
) -> Dips:
    """Improves `by_looks` for a keyframe's waterline, by how its land drifts past."""
    line_rays = waterline.rays @ tracks.camera_to_world[keyframe].T
    bearings = bearings_of(line_rays)
    seen = np.flatnonzero(np.isfinite(tracks.rays[keyframe, :, 0]))
    if not len(seen) or not len(bearings):
        return by_looks
    dips_rad, errors_rad = _feature_dips(keyframe, seen, tracks, height_m)

    feature_rays = tracks.rays[keyframe, seen]
    apart = np.abs(wrapped(bearings[:, None] - bearings_of(feature_rays)))
    above = depressions_of(line_rays)[apart.argmin(0)] - depressions_of(feature_rays)
    is_low = (above > 0) & (above < _MOST_ABOVE_WATERLINE_RAD)
    is_telling = errors_rad < np.maximum(_MOST_DIP_ERROR_RAD, dips_rad / 3)
    is_neighbour = (apart < _NEIGHBOURHOOD_RAD) & is_low & is_telling
    measured = np.flatnonzero(is_neighbour.sum(1) >= 2)
    if not len(measured):
        return by_looks

    def along_the_line(values: np.ndarray) -> np.ndarray:
        medians = [np.median(values[is_neighbour[point]]) for point in measured]
        return np.interp(np.arange(len(bearings)), measured, medians)

    signed_rad = along_the_line(dips_rad)
    if tracks.positions_m is None:
        # What lies dead ahead does not drift, however near: it is judged by the rest.
        doubts_rad = np.maximum(by_looks.doubts_rad, np.percentile(signed_rad[measured], 80))
        return by_looks._replace(doubts_rad=np.minimum(doubts_rad, waterline.land_rad))

    # The features stand behind the waterline, and the heading drifts, so much remains in doubt.
    doubts_rad = along_the_line(errors_rad) + 0.6 * np.abs(signed_rad)
    is_guess = ~np.isin(np.arange(len(bearings)), measured)
    doubts_rad[is_guess] = np.maximum(doubts_rad, by_looks.doubts_rad)[is_guess]
    return Dips(signed_rad.clip(0, waterline.land_rad), np.minimum(doubts_rad, waterline.land_rad))


def _feature_dips(
    keyframe: int, seen: np.ndarray, tracks: ShoreTracks, height_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """The dip of the water below each of the features `seen`, and its error."""
    elapsed_s = tracks.times_s - tracks.times_s[keyframe]
    window = np.abs(elapsed_s) <= _WINDOW_S
    bearings = bearings_of(tracks.rays[window][:, seen])
    swings = np.sin(bearings - bearings_of(tracks.rays[keyframe, seen]))
    if tracks.positions_m is None:
        baselines_m = np.broadcast_to(_LEAST_SPEED_MPS * elapsed_s[window, None], swings.shape)
    else:
        moved_m = (tracks.positions_m - tracks.positions_m[keyframe])[window]
        baselines_m = np.sin(bearings) * moved_m[:, :1] - np.cos(bearings) * moved_m[:, 1:]

    # The sine of the swing is the baseline across the line of sight, over the distance.
    is_unknown = np.isnan(swings + baselines_m)
    x = np.ma.array(baselines_m, mask=is_unknown).anom(0)
    y = np.ma.array(swings, mask=is_unknown).anom(0)
    spread_m = np.sqrt((x**2).mean(0)).filled(0) + 1e-6
    nearness = (x * y).mean(0).filled(0) / spread_m**2
    misfit_rad = np.sqrt(((y - nearness * x) ** 2).mean(0)).filled(0)
    dips_rad = height_m * nearness
    if tracks.positions_m is None:
        dips_rad = np.abs(dips_rad)
    return dips_rad, height_m * np.hypot(_BEARING_ERROR_RAD, misfit_rad) / spread_m
