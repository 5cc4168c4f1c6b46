"""Marks: the places at which beams have ended, and how one more scan confirms or clears them."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import wrapped
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import BEAMS, Scan, beam_of
from pansr_core.navigation.scans.placement import HALF_BEAM_RAD

MARK = np.dtype(
    [
        ("place_m", complex),
        ("radius_m", float),
        ("direction", complex),  # of its beam, in which the obstacle goes on
        ("seen_s", float),
        ("misses", int),  # scans that have since shown water there
        ("track_id", int),  # 0 for a shore
        ("is_passing", bool),  # no camera looks there, so nothing could ever clear it
    ]
)

# A mark goes when this many scans have shown water there, and it was last seen this long ago.
_LEAST_MISSES = 2
_LEAST_ABSENCE_S = 0.25
# An end this much nearer or farther than a mark is that mark again.
_SAME_NEARER = 0.15
_SAME_FARTHER = 0.03
_SAME_M = 0.1
_TOO_CLOSE_M = 0.03  # above range_min: the picture's near edge cuts the obstacle off
_CUT_SHARES = (0.5, 0.9)  # of the blind zone, where an obstacle of unknown range is marked
_LEAST_SPEED_MPS = 0.7
_LEAST_SPEED_DEVIATIONS = 3


class Observation(NamedTuple):
    """One camera's scan, as evidence for the map. The arrays are [BEAMS]."""

    scan: Scan
    near_edges_m: np.ndarray
    is_obstacle: np.ndarray  # it ends at an obstacle whose range is known
    is_cut: np.ndarray  # it ends at one that may be anywhere in the blind zone
    track_ids: np.ndarray
    moving_track_ids: np.ndarray  # [M]

    @classmethod
    def of(cls, navigation: Navigation, scan: Scan, near_edges_m: np.ndarray) -> "Observation":
        is_ended = np.isfinite(scan.ranges)
        if navigation.is_doubt is not None:
            is_ended &= ~navigation.is_doubt
        is_too_close = scan.ranges < scan.range_min + _TOO_CLOSE_M
        is_cut = is_ended & is_too_close & np.isfinite(near_edges_m)
        track_ids = _track_of_each_beam(navigation, scan)
        return cls(scan, near_edges_m, is_ended & ~is_cut, is_cut, track_ids, _moving(navigation))


def updated_marks(marks: np.ndarray, observation: Observation, time_s: float) -> np.ndarray:
    """From `marks` in the level frame of the observation, which are left as they are."""
    scan = observation.scan
    marks = marks.copy()
    ranges_m = np.abs(marks["place_m"])
    beams = beam_of(np.angle(marks["place_m"])) % BEAMS
    ends_m = scan.ranges[beams]
    is_in_view = (ranges_m >= observation.near_edges_m[beams]) & (ranges_m < scan.range_max)

    farthest_same_m = (1 + _SAME_FARTHER) * ranges_m + _SAME_M
    nearest_same_m = (1 - _SAME_NEARER) * ranges_m - _SAME_M
    is_same = (ends_m >= nearest_same_m) & (ends_m <= farthest_same_m)
    is_replaced = is_same & observation.is_obstacle[beams]

    is_missed = is_in_view & (ends_m > farthest_same_m)
    marks["misses"][is_missed] += 1
    is_absent = time_s - marks["seen_s"] >= _LEAST_ABSENCE_S
    is_gone = is_missed & is_absent & (marks["misses"] >= _LEAST_MISSES)
    # A boat that comes towards us hides its own wake, where its marks would stand as a wall.
    has_moved_on = is_in_view & is_absent & np.isin(marks["track_id"], observation.moving_track_ids)

    # While the top of an obstacle shows above the near edge, its marks under the bow hold.
    is_held = observation.is_cut[beams] & (ranges_m < 1.2 * observation.near_edges_m[beams])
    marks["seen_s"][is_held] = time_s
    marks["misses"][is_held] = 0
    kept = marks[~(is_replaced | is_gone | has_moved_on)]
    return np.concatenate([kept, *_new_marks(observation, beams[is_held], time_s)])


def _new_marks(observation: Observation, held_beams: np.ndarray, time_s: float) -> list[np.ndarray]:
    scan = observation.scan
    directions = np.exp(1j * scan.bearings)

    def marks_at(beams: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
        marks = np.zeros(len(beams), MARK)
        marks["place_m"] = ranges_m * directions[beams]
        marks["radius_m"] = ranges_m * HALF_BEAM_RAD
        marks["direction"] = directions[beams]
        marks["seen_s"] = time_s
        marks["track_id"] = observation.track_ids[beams]
        marks["is_passing"] = np.isinf(observation.near_edges_m[beams])
        return marks

    ended = np.flatnonzero(observation.is_obstacle)
    # Only a stretch of cut beams in which nothing is remembered needs marks by guess.
    stretches = np.cumsum(~observation.is_cut)
    cut = np.flatnonzero(observation.is_cut & ~np.isin(stretches, stretches[held_beams]))
    guesses = [marks_at(cut, share * observation.near_edges_m[cut]) for share in _CUT_SHARES]
    return [marks_at(ended, scan.ranges[ended]), *guesses]


def _track_of_each_beam(navigation: Navigation, scan: Scan) -> np.ndarray:
    track_ids = np.zeros(BEAMS, int)
    ranged = np.flatnonzero(np.isfinite(navigation.positions.ranges_m))
    ended = np.flatnonzero(np.isfinite(scan.ranges))
    if len(ranged) and len(ended):
        ranges_m = navigation.positions.ranges_m[ranged, None]
        half_spans_rad = navigation.positions.widths_m[ranged, None] / ranges_m / 2
        asides_rad = np.abs(wrapped(scan.bearings[ended] - navigation.bearings_rad[ranged, None]))
        shares = scan.ranges[ended] / ranges_m
        is_its = (asides_rad < half_spans_rad + 2 * HALF_BEAM_RAD) & (shares > 0.5) & (shares < 1.1)
        nearest = np.where(is_its, ranges_m, np.inf).argmin(0)
        track_ids[ended] = np.where(is_its.any(0), navigation.tracks.ids[ranged[nearest]], 0)
    return track_ids


def _moving(navigation: Navigation) -> np.ndarray:
    """The ids of the tracks that are wholly in view and surely under way."""
    tracks = navigation.tracks
    speeds_mps = np.linalg.norm(tracks.velocities_mps, axis=1)
    deviations_mps = np.sqrt(np.trace(tracks.velocity_covariances, axis1=1, axis2=2) / 2)
    least_mps = np.maximum(_LEAST_SPEED_DEVIATIONS * deviations_mps, _LEAST_SPEED_MPS)
    return tracks.ids[(speeds_mps > least_mps) & ~navigation.is_upper_bound]
