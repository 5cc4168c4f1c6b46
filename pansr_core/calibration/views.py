"""Which way the camera looked in each keyframe, for one guess at its mount and time offset."""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration.horizon_fit import Horizon, fit_horizon
from pansr_core.calibration.motion import Motion
from pansr_core.calibration.rays import rays_at
from pansr_core.calibration.recording import Recording
from pansr_core.calibration.shore import ShoreTracks, dips_by_looks, dips_by_parallax
from pansr_core.calibration.tilt import MOST_DOUBT_RAD
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, rotation_of


class Views(NamedTuple):
    """NaN where the attitude or the odometry does not cover a keyframe."""

    times_s: np.ndarray  # [K]
    carrier_ups: np.ndarray  # [K, 3]: the vertical in the carrier's frame
    camera_to_world: np.ndarray  # [K, 3, 3], from the optical frame
    cameras_m: np.ndarray | None  # [K, 3], if there is odometry

    @classmethod
    def of(
        cls, recording: Recording, motion: Motion, rpy_rad: np.ndarray, offset_s: float
    ) -> "Views":
        times_s = recording.keyframe_stamps_s + offset_s
        carriers = motion.rotations_at(times_s)
        camera_to_world = carriers @ rotation_of(*rpy_rad) @ OPTICAL_TO_BODY
        return cls(times_s, carriers[:, 2], camera_to_world, motion.cameras_at(times_s))


def far_horizons(
    recording: Recording, views: Views, height_m: float, pixel_rad: float, is_measured: bool
) -> dict[int, Horizon]:
    """By keyframe: those that rest on the true horizon, or on a shore that is far enough.

    Unless the attitude `is_measured`, the shore's parallax cannot be told from the boat's turns.
    """
    tracks = _shore_tracks(recording, views)
    horizons = {}
    for number in np.flatnonzero(np.isfinite(views.camera_to_world[:, 0, 0])).tolist():
        waterline = recording.keyframes[number].waterline
        dips = dips_by_looks(waterline, height_m, pixel_rad)
        if is_measured:
            dips = dips_by_parallax(number, waterline, dips, tracks, height_m)
        if horizon := fit_horizon(waterline, dips, MOST_DOUBT_RAD, pixel_rad):
            horizons[number] = horizon
    return horizons


def _shore_tracks(recording: Recording, views: Views) -> ShoreTracks:
    features = [recording.features[keyframe.frame] for keyframe in recording.keyframes]
    land = [one.where(one.is_land) for one in features]
    ids = np.unique(np.concatenate([one.ids for one in land]))
    rays = np.full((len(land), len(ids), 3), np.nan)
    for number, one in enumerate(land):
        optical_rays = rays_at(recording.lens, one.fractions_xy)
        rays[number, np.searchsorted(ids, one.ids)] = optical_rays @ views.camera_to_world[number].T
    positions_m = None if views.cameras_m is None else views.cameras_m[:, :2]
    return ShoreTracks(views.times_s, views.camera_to_world, rays, positions_m)
