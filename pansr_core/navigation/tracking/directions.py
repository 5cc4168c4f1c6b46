"""Follows the tracks as one sensor sees them, by bearing and nearness.

This works for a tiny buoy and at any range, and no other sensor's errors disturb it.
"""

import numpy as np

from pansr_core.navigation.geometry.camera_pose import wrapped
from pansr_core.navigation.tracking import kalman
from pansr_core.navigation.tracking.polar import Polar
from pansr_core.navigation.tracking.sweep import ACCELERATION, SPEED_MPS, Detections, Sensor
from pansr_core.navigation.tracking.table import Table

_MODEL = np.eye(2, 4)
_MOST_NEARNESS = 0.8  # 1/m; rates would have no limit at the sensor itself
_SLOWEST_FRAME_S = 5
_ALIGNMENT_RAD = 0.015  # how well two sensors' bearings agree


class Directions(Table):
    """Rows of tracks that this sensor does not see are empty."""

    COLUMNS = ("states", "covariances", "spans_rad", "seen_s", "agreed_s")

    def __init__(self, sensor: Sensor, count: int) -> None:
        self.sensor = sensor  # as of its last frame, which is the time of the filters
        self.states = np.zeros((0, 4))
        self.covariances = np.zeros((0, 4, 4))
        self.spans_rad = np.zeros(0)
        self.seen_s = np.zeros(0)
        self.agreed_s = np.zeros(0)  # when it last saw the track where the rest is known to be
        self._has_nearness = False
        self.extend(count)

    @property
    def is_followed(self) -> np.ndarray:
        return np.isfinite(self.seen_s)

    def advance(self, sensor: Sensor, memory_s: float) -> None:
        """To the sensor's next frame; forgets what it has not seen for `memory_s`."""
        seconds = sensor.time_s - self.sensor.time_s
        oldest_s = sensor.time_s - memory_s
        if seconds < _SLOWEST_FRAME_S:
            # Those seen last time are kept too, so that a slow camera can be tracked at all.
            oldest_s = min(oldest_s, self.sensor.time_s)
        self.clear(np.flatnonzero(self.seen_s < oldest_s))

        # When a sensor's stated error changes, so may the error itself.
        change = abs(sensor.least_nearness**2 - self.sensor.least_nearness**2)
        self.covariances[:, 1, 1] += change
        self.sensor = sensor
        wander = self._rates(2 * ACCELERATION, self.states[:, 1])
        kalman.predict(self.states, self.covariances, np.array([seconds]), wander)

    def expected(self) -> Polar:
        """In the sensor's own frame of the moment."""
        values = self.states[:, :2].copy()
        if not self._has_nearness:
            values[:, 1] = np.nan
        return Polar(values, self.covariances[:, [0, 1], [0, 1]])

    def expected_by(self, other: Sensor) -> Polar:
        """Where another sensor should see them."""
        seconds = other.time_s - self.sensor.time_s
        values, variances = self.expected()
        values += seconds * self.states[:, 2:]
        variances += seconds**2 * self.covariances[:, [2, 3], [2, 3]]
        variances += (_ALIGNMENT_RAD**2, self.sensor.least_nearness**2)
        return Polar(values, variances).seen_from(other.mount_m - self.sensor.mount_m)

    def correct(self, rows: np.ndarray, detections: Detections, is_new: np.ndarray) -> None:
        """`rows` [M] are the detections' tracks; those that are `is_new` start afresh."""
        values, variances = detections.directions
        if len(rows):
            self._has_nearness = bool(np.isfinite(values[:, 1]).all())
        if not self._has_nearness:
            values = np.column_stack([values[:, 0], np.zeros(len(rows))])
            variances = np.column_stack([variances[:, 0], np.ones(len(rows))])

        innovations = values - self.states[rows, :2]
        innovations[:, 0] = wrapped(innovations[:, 0])
        old = ~is_new
        self.states[rows[old]], self.covariances[rows[old]] = kalman.corrected(
            self.states[rows[old]],
            self.covariances[rows[old]],
            _MODEL,
            innovations[old],
            kalman.diagonal(variances[old]),
        )
        if is_new.any():
            self.start(rows[is_new], Polar(values[is_new], variances[is_new]))
            self.agreed_s[rows[is_new]] = self.sensor.time_s
        self.spans_rad[rows] = detections.spans_rad
        self.seen_s[rows] = self.sensor.time_s

    def start(self, rows: np.ndarray, directions: Polar) -> None:
        """There, and at rates that are not known."""
        rates = self._rates(SPEED_MPS, directions.values[:, 1])
        self.states[rows] = np.hstack([directions.values, np.zeros_like(rates)])
        self.covariances[rows] = kalman.diagonal(np.hstack([directions.variances, rates**2]))

    def turn(self, angle_rad: float, doubt_rad: float, doubt_rad_per_s: float) -> None:
        """For a change in how the sensor's heading is known. Doubts are standard deviations."""
        self.states[:, 0] += angle_rad
        self.covariances[:, 0, 0] += doubt_rad**2
        self.covariances[:, 2, 2] += doubt_rad_per_s**2

    def _rates(self, speed_mps: float, nearness: np.ndarray) -> np.ndarray:
        """The rates [N, 2] of bearing and nearness that a speed may cause there."""
        nearness = nearness.clip(0, _MOST_NEARNESS) + self.sensor.least_nearness
        return speed_mps * np.column_stack([nearness, nearness**2]) + self.sensor.sway
