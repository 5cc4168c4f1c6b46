"""The position and velocity of each track that has a range, from all sensors together.

A state is a position, a velocity, and one offset for each source of positions. A camera that is
tilted puts a buoy too far away in every frame; without the offsets, each change between it and a
lidar or another camera would look like motion.
"""

import numpy as np

from pansr_core.navigation.tracking import kalman
from pansr_core.navigation.tracking.polar import Polar, covariances_along, unit_vectors
from pansr_core.navigation.tracking.sweep import ACCELERATION, SPEED_MPS, Detections, Sensor
from pansr_core.navigation.tracking.table import Table

_UNKNOWN_M2 = 1e6
_OFFSET_LIFE_S = 60
_AXES = np.array([0, 1])


class Places(Table):
    """Rows of tracks without a range are empty."""

    COLUMNS = (
        "states",
        "covariances",
        "times_s",
        "started_s",
        "ranged_s",
        "range_counts",
        "offset_times_s",
        "offset_sizes_m2",
    )

    def __init__(self) -> None:
        self.states = np.zeros((0, 4))
        self.covariances = np.zeros((0, 4, 4))
        self.times_s = np.zeros(0)  # of the states
        self.started_s = np.zeros(0)
        self.ranged_s = np.zeros(0)  # when a range was last taken in
        self.range_counts = np.zeros(0)
        self.offset_times_s = np.zeros((0, 0))  # [N, sources]: when each was last used
        self.offset_sizes_m2 = np.zeros((0, 0))  # the variance that each has been allowed
        self._sources: dict[tuple[str, int], int] = {}

    @property
    def is_placed(self) -> np.ndarray:
        return np.isfinite(self.times_s)

    def at(self, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Positions and velocities [N, 4], and their covariances, at an earlier or later time."""
        states = self.states[:, :4].copy()
        covariances = self.covariances[:, :4, :4].copy()
        seconds = time_s - self.times_s
        accelerations = np.where(seconds > 0, ACCELERATION, 0)
        kalman.predict(states, covariances, seconds, accelerations[:, None])
        return states, covariances

    def expected_by(self, sensor: Sensor) -> Polar:
        states, covariances = self.at(sensor.time_s)
        return Polar.of_points(states[:, :2] - sensor.position_m, covariances[:, :2, :2])

    def start(self, rows: np.ndarray, xy_m: np.ndarray, time_s: float) -> None:
        """So vaguely that the `correct` which must follow decides the position."""
        variances = np.zeros(self.states.shape[1])
        variances[:2] = _UNKNOWN_M2
        variances[2:4] = SPEED_MPS**2
        self.states[rows] = 0
        self.states[rows, :2] = xy_m
        self.covariances[rows] = np.diag(variances)
        self.times_s[rows] = time_s
        self.started_s[rows] = time_s
        self.ranged_s[rows] = time_s
        self.range_counts[rows] = 0
        self.offset_times_s[rows] = time_s
        self.offset_sizes_m2[rows] = 0

    def correct(
        self, rows: np.ndarray, chosen: np.ndarray, detections: Detections, sensor: Sensor
    ) -> None:
        """Takes in the detections `chosen`, which are of the placed tracks `rows`."""
        sources = self._source_numbers(sensor.name, detections.sources[chosen])
        states = self.states[rows]
        covariances = self.covariances[rows]
        seconds = sensor.time_s - self.times_s[rows]
        kalman.predict(states, covariances, np.maximum(seconds, 0), ACCELERATION)

        # A frame that comes late measures where the obstacle was then.
        each = np.arange(len(rows))[:, None]
        models = np.zeros((len(rows), 2, states.shape[1]))
        models[:, _AXES, _AXES] = 1
        models[:, _AXES, 2 + _AXES] = np.minimum(seconds, 0)[:, None]
        models[each, _AXES, _offset_columns(sources)] = 1

        xy_m = detections.xy_m[chosen]
        noise = detections.covariances[chosen]
        offset_noise = noise.copy()  # a systematic error is taken to be as large as the noise
        is_bearing = np.isnan(xy_m[:, 0])
        if is_bearing.any():
            # A bearing is a point at the expected range that says nothing about the range.
            expected_m = (models @ states[..., None])[is_bearing, :, 0] - sensor.position_m
            ranges_m = np.linalg.norm(expected_m, axis=1)
            bearings_rad = detections.directions.values[chosen[is_bearing], 0]
            across_m2 = detections.directions.variances[chosen[is_bearing], 0] * ranges_m**2
            xy_m[is_bearing] = ranges_m[:, None] * unit_vectors(bearings_rad)
            noise[is_bearing] = covariances_along(bearings_rad, _UNKNOWN_M2, across_m2)
            offset_noise[is_bearing] = covariances_along(bearings_rad, 0, across_m2)

        is_first = self.offset_sizes_m2[rows, sources] == 0
        self._drift_offsets(states, covariances, rows, sources, offset_noise, sensor.time_s)
        innovations = sensor.position_m + xy_m - (models @ states[..., None])[..., 0]
        new_states, new_covariances = kalman.corrected(
            states, covariances, models, innovations, noise
        )
        # A source's first position may move the track, but says nothing about its velocity.
        new_states[is_first, 2:4] = states[is_first, 2:4]
        new_covariances[is_first, 2:4, 2:4] = covariances[is_first, 2:4, 2:4]
        self.states[rows] = new_states
        self.covariances[rows] = new_covariances
        self.times_s[rows] = np.maximum(self.times_s[rows], sensor.time_s)
        ranged = rows[~is_bearing]
        self.ranged_s[ranged] = np.maximum(self.ranged_s[ranged], sensor.time_s)
        self.range_counts[ranged] += 1

    def loosen(self, centre_m: np.ndarray, shift_m: float, turn_rad: float, mps: float) -> None:
        """For a frame that may have shifted, turned about `centre_m` or changed its speed."""
        ranges_m = np.linalg.norm(self.states[:, :2] - centre_m, axis=1, keepdims=True)
        speeds_mps = np.linalg.norm(self.states[:, 2:4], axis=1, keepdims=True)
        self.covariances[:, _AXES, _AXES] += shift_m**2 + (turn_rad * ranges_m) ** 2
        self.covariances[:, 2 + _AXES, 2 + _AXES] += mps**2 + (turn_rad * speeds_mps) ** 2

    def _drift_offsets(
        self,
        states: np.ndarray,
        covariances: np.ndarray,
        rows: np.ndarray,
        sources: np.ndarray,
        noise: np.ndarray,
        time_s: float,
    ) -> None:
        """In place. Each offset slowly gives way to a new one, whose covariance is `noise`."""
        each = np.arange(len(rows))[:, None]
        columns = _offset_columns(sources)
        seconds = np.abs(time_s - self.offset_times_s[rows, sources])
        kept = np.exp(-seconds / _OFFSET_LIFE_S)
        scales = np.ones_like(states)
        scales[each, columns] = kept[:, None]
        states *= scales
        covariances *= scales[:, :, None] * scales[:, None]

        # A source that is new, or has become much worse, needs its allowance at once.
        kept_m2 = kept**2 * self.offset_sizes_m2[rows, sources]
        wanted_m2 = noise[:, 0, 0] + noise[:, 1, 1] + 1e-12
        shares = np.maximum(1 - kept**2, 1 - 2 * kept_m2 / wanted_m2)
        block = (each[..., None], columns[:, :, None], columns[:, None])
        covariances[block] += shares[:, None, None] * noise
        self.offset_sizes_m2[rows, sources] = kept_m2 + shares * wanted_m2
        self.offset_times_s[rows, sources] = time_s

    def _source_numbers(self, sensor: str, sources: np.ndarray) -> np.ndarray:
        keys = [(sensor, source) for source in sources.tolist()]
        for key in sorted(set(keys) - self._sources.keys()):
            self._sources[key] = len(self._sources)
            self.states = np.pad(self.states, ((0, 0), (0, 2)))
            self.covariances = np.pad(self.covariances, ((0, 0), (0, 2), (0, 2)))
            self.offset_times_s = np.column_stack([self.offset_times_s, self.times_s])
            self.offset_sizes_m2 = np.pad(self.offset_sizes_m2, ((0, 0), (0, 1)))
        return np.array([self._sources[key] for key in keys], int)


def _offset_columns(sources: np.ndarray) -> np.ndarray:
    """[N, 2]: where in a state each source's offset lies."""
    return 4 + 2 * sources[:, None] + _AXES
