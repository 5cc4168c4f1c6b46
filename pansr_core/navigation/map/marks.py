"""Marks: the places at which beams have ended, and how one more scan confirms or clears them."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import wrapped
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import BEAMS, Scan, beam_of
from pansr_core.navigation.scans.placement import HALF_BEAM_RAD
from pansr_core.navigation.tracking.tracker import Tracks

MARK = np.dtype(
    [
        ("place_m", complex),
        ("radius_m", float),
        ("direction", complex),  # of its beam, in which the obstacle goes on
        ("velocity_mps", complex),  # over the ground, at which the mark itself moves on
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
_LEAST_SPEED_MPS = 0.5
# Of a speed: removing a boat's old marks needs more evidence than adding ones that move.
_SURE_DEVIATIONS = 3
_LIKELY_DEVIATIONS = 1.3


class Observation(NamedTuple):
    """One camera's scan, as evidence for the map. The arrays are [BEAMS]."""

    scan: Scan
    near_edges_m: np.ndarray
    is_obstacle: np.ndarray  # it ends at an obstacle whose range is known
    is_cut: np.ndarray  # it ends at one that may be anywhere in the blind zone
    track_ids: np.ndarray
    velocities_mps: np.ndarray  # complex, over the ground; 0 unless it is under way
    moving_track_ids: np.ndarray  # [M], of those whose waterline is in view

    @classmethod
    def of(cls, navigation: Navigation, scan: Scan, near_edges_m: np.ndarray) -> "Observation":
        is_ended = np.isfinite(scan.ranges)
        if navigation.is_doubt is not None:
            is_ended &= ~navigation.is_doubt
        is_too_close = scan.ranges < scan.range_min + _TOO_CLOSE_M
        is_cut = is_ended & is_too_close & np.isfinite(near_edges_m)

        # Beams without an obstacle take the entry that is appended.
        owners = _obstacle_of_each_beam(navigation, scan)
        tracks = navigation.tracks
        is_moving = _is_moving(tracks, _SURE_DEVIATIONS)
        is_coasting = _is_moving(tracks, _LIKELY_DEVIATIONS) & bool(navigation.ego.frame)
        velocities_mps = np.where(
            is_coasting, tracks.velocities_mps @ navigation.ego.rotation @ (1, 1j), 0
        )
        return cls(
            scan,
            near_edges_m,
            is_ended & ~is_cut,
            is_cut,
            np.append(tracks.ids, 0)[owners],
            np.append(velocities_mps, 0)[owners],
            tracks.ids[is_moving & ~navigation.is_upper_bound],
        )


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
    seen = marks_at(ended, scan.ranges[ended])
    # A boat that leaves the view may stop or go on, so it is marked for both.
    coasting = seen.copy()
    coasting["velocity_mps"] = observation.velocities_mps[ended]
    return [seen, coasting[coasting["velocity_mps"] != 0], *guesses]


def _obstacle_of_each_beam(navigation: Navigation, scan: Scan) -> np.ndarray:
    """[BEAMS]: its place among the obstacles, or -1."""
    owners = np.full(BEAMS, -1)
    ranged = np.flatnonzero(np.isfinite(navigation.positions.ranges_m))
    ended = np.flatnonzero(np.isfinite(scan.ranges))
    if len(ranged) and len(ended):
        ranges_m = navigation.positions.ranges_m[ranged, None]
        half_spans_rad = navigation.positions.widths_m[ranged, None] / ranges_m / 2
        asides_rad = np.abs(wrapped(scan.bearings[ended] - navigation.bearings_rad[ranged, None]))
        shares = scan.ranges[ended] / ranges_m
        is_its = (asides_rad < half_spans_rad + 2 * HALF_BEAM_RAD) & (shares > 0.5) & (shares < 1.1)
        nearest = np.where(is_its, ranges_m, np.inf).argmin(0)
        owners[ended] = np.where(is_its.any(0), ranged[nearest], -1)
    return owners


def _is_moving(tracks: Tracks, deviations: float) -> np.ndarray:
    """Whether each speed is that many of its own standard deviations above zero."""
    velocities_mps = tracks.velocities_mps
    speeds_mps = np.linalg.norm(velocities_mps, axis=1)
    courses = velocities_mps / np.maximum(speeds_mps, 1e-9)[:, None]
    variances = np.einsum("ni,nij,nj->n", courses, tracks.velocity_covariances, courses)
    return speeds_mps > np.maximum(deviations * np.sqrt(variances), _LEAST_SPEED_MPS)
