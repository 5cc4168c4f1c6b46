"""Keeps each obstacle's identity from frame to frame, and estimates its velocity.

Obstacles are paired by bearing and depression with the boat's rotation removed, which works for a
tiny buoy and at any range. Those with a range also have a filter of their position.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pansr_core.navigation.geometry.camera_pose import CameraPose, wrapped
from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.ranging.measurements import Measurements, Positions
from pansr_core.navigation.tracking.kalman import KalmanFilters

_SPEED_MPS = 8  # the deviation of a new track's velocity
_ACCELERATION = 0.5  # m/s by which a velocity wanders in a second
_UNKNOWN_TURN = 0.25  # rad/s, where nothing measures the heading
_GATE = 16  # squared standard deviations
_CLASS_PENALTY = 2
_LEAST_VELOCITY_TIME_S = 0.5


class Tracks(NamedTuple):
    """One entry for each sighting; NaN where not known."""

    ids: np.ndarray
    xy_m: np.ndarray  # in the odometry's frame, or else in the level frame
    velocities_mps: np.ndarray
    velocity_covariances: np.ndarray
    closest_distances_m: np.ndarray
    closest_times_s: np.ndarray  # 0 for one that is moving away


_RECORD = np.dtype(
    [("id", int), ("class", int), ("span", float), ("seen_s", float), ("ranged_since_s", float)]
)


class Tracker:
    def __init__(self, memory_s: float) -> None:
        self.memory_s = memory_s
        self._next_id = 1
        self._time_s = -np.inf
        self._basis: object = None
        self._records = np.zeros(0, _RECORD)
        self._angles = self._places = KalmanFilters(np.zeros((0, 4)), np.zeros((0, 4, 4)))

    def update(
        self,
        time_s: float,
        classes: np.ndarray,
        measurements: Measurements,
        positions: Positions,
        view: CameraPose,
        ego: EgoState,
        camera: str = "",
    ) -> Tracks:
        self._advance(time_s, view, ego)
        angles = np.column_stack(
            [measurements.bearings + (ego.heading_rad or 0), measurements.depressions]
        )
        # Part of an obstacle may be hidden or missed, which moves its middle and its waterline.
        deviations = np.hypot(
            [2 * view.pixel_rad + 0.002, view.error_rad], measurements.spans[:, None] * (0.2, 0.1)
        )
        noise = deviations[:, :, None] ** 2 * np.eye(2)
        tracks, paired = self._pair(angles, noise, classes, measurements.spans)
        self._angles.correct(
            tracks, wrapped(angles[paired] - self._angles.states[tracks, :2]), noise[paired]
        )

        new = np.flatnonzero(np.bincount(paired, minlength=len(angles)) == 0)
        track_of = np.empty(len(angles), int)
        track_of[paired] = tracks
        track_of[new] = self._add(len(new))
        rates = self._angular(_SPEED_MPS, angles[new, 1], view, ego)
        self._angles.put(track_of[new], KalmanFilters.start(angles[new], noise[new], rates))
        for name, values in (("class", classes), ("span", measurements.spans), ("seen_s", time_s)):
            self._records[name][track_of] = values
        self._measure_places(track_of, positions, measurements.is_upper_bound, ego)
        return self._report(track_of, ego)

    def _advance(self, time_s: float, view: CameraPose, ego: EgoState) -> None:
        basis = (ego.frame, ego.heading_rad is None, view.pixel_rad)
        goes_on = time_s >= self._time_s and basis == self._basis
        # Those seen last time are kept too, so that a slow camera can be tracked at all.
        oldest_s = (
            min(time_s - self.memory_s, self._time_s)
            if time_s - self._time_s < 5
            else time_s - self.memory_s
        )
        self._resize(goes_on & (self._records["seen_s"] >= oldest_s), 0)
        seconds = time_s - self._time_s if len(self._records) else 0
        wander = self._angular(2 * _ACCELERATION, self._angles.states[:, 1], view, ego)
        self._angles = self._angles.advanced(seconds, wander)
        self._places = self._places.advanced(seconds, np.full_like(wander, _ACCELERATION))
        self._time_s = time_s
        self._basis = basis

    @staticmethod
    def _angular(
        speed: float, depressions: np.ndarray, view: CameraPose, ego: EgoState
    ) -> np.ndarray:
        """The rates of bearing and depression that a speed may cause there."""
        slopes = np.maximum(np.tan(np.minimum(depressions, 1)), 0) + view.error_rad
        turn = _UNKNOWN_TURN if ego.heading_rad is None else 0.005
        return speed / view.height_m * np.column_stack([slopes, slopes**2]) + (turn, 0.002)

    def _pair(
        self, angles: np.ndarray, noise: np.ndarray, classes: np.ndarray, spans: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        surprises = wrapped(angles - self._angles.states[:, None, :2])
        variances = self._angles.covariances[:, None, [0, 1], [0, 1]] + noise[:, [0, 1], [0, 1]]
        variances[..., 0] += (self._records["span"][:, None] / 5) ** 2
        distances = (surprises**2 / variances).sum(2)
        costs = (
            distances
            + np.log(variances / noise[:, [0, 1], [0, 1]]).sum(
                2
            )  # a vague track must not win by default
            + np.minimum(4 * np.log(spans / self._records["span"][:, None]) ** 2, 8)
            + _CLASS_PENALTY * (classes != self._records["class"][:, None])
        )
        tracks, paired = linear_sum_assignment(np.where(distances < _GATE, costs, 2 * _GATE))
        is_near = distances[tracks, paired] < _GATE
        return tracks[is_near], paired[is_near]

    def _resize(self, kept: np.ndarray, added: int) -> None:
        self._records = np.concatenate([self._records[kept], np.zeros(added, _RECORD)])
        self._angles = self._angles.resized(kept, added)
        self._places = self._places.resized(kept, added)

    def _add(self, count: int) -> np.ndarray:
        places = len(self._records) + np.arange(count)
        self._resize(np.arange(len(self._records)), count)
        self._records["id"][places] = self._next_id + np.arange(count)
        self._next_id += count
        return places

    def _measure_places(
        self, tracks: np.ndarray, positions: Positions, is_bound: np.ndarray, ego: EgoState
    ) -> None:
        rotation = ego.rotation
        has_range = np.isfinite(positions.ranges_m)
        places = ego.position_m + positions.xy_m @ rotation.T
        noise = rotation @ positions.covariances @ rotation.T
        # One that has gone beyond the usable range starts afresh when it comes back.
        self._places.states[tracks[~has_range & ~is_bound]] = np.nan
        is_started = np.isfinite(self._places.states[tracks, 0])
        is_measured = has_range & ~is_bound
        old = is_measured & is_started
        new = is_measured & ~is_started
        self._places.correct(
            tracks[old], places[old] - self._places.states[tracks[old], :2], noise[old]
        )
        self._places.put(
            tracks[new], KalmanFilters.start(places[new], noise[new], np.full((1, 2), _SPEED_MPS))
        )
        self._records["ranged_since_s"][tracks[new]] = self._time_s

    def _report(self, tracks: np.ndarray, ego: EgoState) -> Tracks:
        states = self._places.states[tracks]
        covariances = self._places.covariances[tracks, 2:, 2:]
        is_young = self._time_s - self._records["ranged_since_s"][tracks] < _LEAST_VELOCITY_TIME_S
        states[is_young, 2:] = np.nan
        covariances[np.isnan(states[:, 2])] = np.nan
        offsets = states[:, :2] - ego.position_m
        closing = states[:, 2:] - ego.velocity_mps
        times = np.maximum(-(offsets * closing).sum(1) / np.maximum((closing**2).sum(1), 1e-6), 0)
        distances = np.linalg.norm(offsets + closing * times[:, None], axis=1)
        axes = np.eye(2) if ego.frame else ego.rotation
        places = (states[:, :2] if ego.frame else offsets) @ axes
        velocities = states[:, 2:] @ axes
        return Tracks(
            self._records["id"][tracks],
            places,
            velocities,
            axes.T @ covariances @ axes,
            distances,
            times,
        )
