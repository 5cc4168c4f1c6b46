"""Decides which detection is which track. Matrices are [tracks, detections]."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pansr_core.navigation.tracking.directions import Directions
from pansr_core.navigation.tracking.fit import fit_in_view, fit_in_world
from pansr_core.navigation.tracking.places import Places
from pansr_core.navigation.tracking.polar import Polar
from pansr_core.navigation.tracking.sweep import MOST_LAG_S, Detections, Sensor

_GATE = 16  # squared standard deviations
_LINK_GATE = 10  # the same, for a track that only other sensors see
_UNPAIRED_COST = 2 * _GATE
_CLASS_COST = 2
_LINK_COST = 3  # a sensor's own tracks come first
_YOUTH_COST = 6  # shared out over a track's ranges, so that clutter does not take over
_MOST_WORLD_COST = 4  # a stray range may tip a close decision, but no more
_LEAST_RANGES = 3  # before a bearing alone may move a place


class Association:
    """Of one sensor's detections at one moment. The attributes have an entry for each."""

    def __init__(
        self,
        detections: Detections,
        own: Directions,
        others: list[Directions],
        places: Places,
        classes: np.ndarray,
        memory_s: float,
    ) -> None:
        """`own` are this sensor's directions; `classes` [N] are the tracks'."""
        self._detections = detections
        self._own = own
        self._others = others
        self._places = places
        self._class_costs = np.where(classes[:, None] == detections.classes, 0, _CLASS_COST)

        sensor = own.sensor
        expected, spans_rad = _expected_from(others, sensor, len(classes), memory_s)
        self._is_seen_by_others = np.isfinite(spans_rad)
        self._by_others = expected
        self._spans_rad = np.fmax(spans_rad, own.spans_rad)
        if sensor.is_aligned:
            expected = places.expected_by(sensor).otherwise(expected)
        self._in_world = fit_in_world(expected, self._spans_rad, detections)
        self._in_view = fit_in_view(own.expected(), own.spans_rad, detections)
        tracks, paired = _pair(self._costs())

        count = len(detections.classes)
        self.rows = np.full(count, -1)  # its track; -1 for none
        self.is_in_view = np.zeros(count, bool)  # it is where this sensor last saw that track
        self.is_stray = np.zeros(count, bool)  # it is not where that track is known to be
        self.rows[paired] = tracks
        self.is_in_view[paired] = self._in_view.distances[tracks, paired] < _GATE
        self.is_stray[paired] = self._in_world.distances[tracks, paired] > _GATE

    def contradicts_others(self, chosen: np.ndarray) -> np.ndarray:
        """Whether other sensors see the tracks of the `chosen` detections in another direction."""
        unranged = self._detections._replace(xy_m=np.full_like(self._detections.xy_m, np.nan))
        fit = fit_in_world(self._by_others, self._spans_rad, unranged)
        return fit.distances[self.rows[chosen], chosen] > _LINK_GATE

    def is_ambiguous(self) -> np.ndarray:
        """Bearings without a range, unless one and a well-ranged track fit only each other."""
        is_established = self._places.range_counts >= _LEAST_RANGES
        fits = (self._in_world.distances < _GATE) & is_established[:, None]
        is_clear = (self.rows >= 0) & (fits.sum(0) == 1)
        has_one_fit = fits.sum(1) == 1
        is_clear[is_clear] = has_one_fit[self.rows[is_clear]]
        return ~self._detections.is_ranged & ~is_clear

    def twins(self) -> np.ndarray:
        """A second track that each detection fits, which only other sensors see; -1 for none."""
        rows = self.rows
        twins = np.full(len(rows), -1)
        is_foreign = self._is_seen_by_others & ~self._own.is_followed
        is_foreign[rows[rows >= 0]] = False
        if not is_foreign.any():
            return twins

        # What any one sensor tells apart is two obstacles.
        followers = np.column_stack([each.is_followed for each in self._others])
        is_told_apart = followers @ followers[rows].T
        is_near = self._in_world.distances + self._class_costs < _LINK_GATE
        is_likely = is_foreign[:, None] & (rows >= 0) & is_near & ~is_told_apart
        tracks, paired = _pair(np.where(is_likely, self._in_world.costs, np.nan))
        twins[paired] = tracks
        return twins

    def _costs(self) -> np.ndarray:
        """NaN where a track and a detection cannot be the same."""
        in_world = self._in_world
        in_view = self._in_view
        is_followed = self._own.is_followed
        gates = np.where(is_followed, _GATE, _LINK_GATE)[:, None]
        by_world = np.where(in_world.distances < gates, in_world.costs, np.nan)
        by_world += np.where(is_followed, 0, _LINK_COST)[:, None]
        by_view = np.where(in_view.distances < _GATE, in_view.costs, np.nan)

        if np.isfinite(self._detections.directions.values[:, 1]).all():
            # A picture is surer of who is who than a place, which sums up every source's errors.
            by_view += np.fmin(in_world.distances / 4, _MOST_WORLD_COST)
            costs = np.fmin(by_view, by_world + _MOST_WORLD_COST)
        else:
            costs = np.where(self._places.is_placed[:, None], by_world, np.fmin(by_view, by_world))
        costs[~(is_followed | self._is_seen_by_others)] = np.nan
        costs += _YOUTH_COST / np.fmax(self._places.range_counts, 1)[:, None]
        return costs + self._class_costs


def _expected_from(
    others: list[Directions], sensor: Sensor, count: int, memory_s: float
) -> tuple[Polar, np.ndarray]:
    """Each track's direction and span, by the last other sensor to see it; NaN if none has."""
    expected = Polar.unknown(count)
    spans_rad = np.full(count, np.nan)
    least_ages_s = np.full(count, max(memory_s, MOST_LAG_S), float)
    for other in others:
        ages_s = sensor.time_s - other.seen_s
        is_newer = (ages_s > -MOST_LAG_S) & (ages_s <= least_ages_s)
        if sensor.is_aligned and other.sensor.is_aligned and is_newer.any():
            values, variances = other.expected_by(sensor)
            expected.values[is_newer] = values[is_newer]
            expected.variances[is_newer] = variances[is_newer]
            spans_rad[is_newer] = other.spans_rad[is_newer]
            least_ages_s[is_newer] = ages_s[is_newer]
    return expected, spans_rad


def _pair(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest pairs, as tracks and detections. A cost of NaN rules a pair out."""
    is_allowed = np.isfinite(costs)
    bounded = np.where(is_allowed, np.minimum(costs, _UNPAIRED_COST - 1), _UNPAIRED_COST)
    tracks, detections = linear_sum_assignment(bounded)
    is_paired = is_allowed[tracks, detections]
    return tracks[is_paired], detections[is_paired]
