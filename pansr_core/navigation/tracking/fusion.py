"""One set of tracks for any number of sensors that give positions, or bearings alone.

A track has an id, a direction for each sensor that sees it, and a place once it has a range.
"""

import numpy as np

from pansr_core.navigation.tracking.association import (
    CLASS_COST,
    GATE,
    LINK_GATE,
    Fit,
    fit_in_view,
    fit_in_world,
    pair,
)
from pansr_core.navigation.tracking.directions import Directions
from pansr_core.navigation.tracking.identities import Identities
from pansr_core.navigation.tracking.places import Places
from pansr_core.navigation.tracking.polar import Polar
from pansr_core.navigation.tracking.sweep import MOST_LAG_S, Detections, Sensor
from pansr_core.navigation.tracking.table import Table

_LINK_COST = 3  # a sensor's own tracks come first
_YOUTH_COST = 6  # shared out over a track's ranges, so that clutter does not take over
_MOST_WORLD_COST = 4  # a stray range may tip a close decision, but no more
_PATIENCE_S = 0.7  # how long a sensor may contradict a track's place
_LEAST_COAST_S = 1.0
_HIDDEN_COAST_S = 10.0


class Fusion:
    def __init__(self, memory_s: float) -> None:
        self.memory_s = memory_s
        self.identities = Identities()
        self.places = Places()
        self.directions: dict[str, Directions] = {}  # by sensor

    def update(self, sensor: Sensor, detections: Detections) -> np.ndarray:
        """Each detection's row in the tables, which holds until the next update."""
        own = self._advance(sensor)
        expected, spans_rad = self._expected_in_world(sensor)
        in_world = fit_in_world(expected, np.fmax(spans_rad, own.spans_rad), detections)
        in_view = fit_in_view(own.expected(), own.spans_rad, detections)
        is_shared = np.isfinite(spans_rad)
        tracks, paired = pair(self._costs(own, in_view, in_world, is_shared, detections))

        rows = np.full(len(detections.classes), -1)
        rows[paired] = tracks
        is_new_in_view = np.ones(len(rows), bool)
        is_new_in_view[paired] = ~(in_view.distances[tracks, paired] < GATE)
        is_stray = np.zeros(len(rows), bool)
        is_stray[paired] = in_world.distances[tracks, paired] > GATE
        own.agreed_s[tracks[~is_stray[paired]]] = sensor.time_s
        twins = self._find_twins(rows, own, in_world, is_shared, detections)

        # One of the two is wrong for good: the link between the sensors, or else the place.
        is_lasting = is_stray[paired] & (sensor.time_s - own.agreed_s[tracks] > _PATIENCE_S)
        self.places.clear(tracks[is_lasting & ~is_shared[tracks]])
        is_parted = is_lasting & is_shared[tracks]
        own.clear(tracks[is_parted])
        rows[paired[is_parted]] = -1
        is_stray[paired[is_lasting]] = False

        is_new = rows < 0
        rows[is_new] = self._add(np.count_nonzero(is_new))
        self.identities.classes[rows] = detections.classes
        own.correct(rows, detections, is_new | is_new_in_view)
        if sensor.is_aligned:
            self._correct_places(rows, is_stray, sensor, detections)
        for index in np.flatnonzero(self.identities.note_twins(rows, twins, sensor.time_s)):
            rows[index] = self._merge(rows[index], twins[index])
        return rows

    def forget(self, name: str) -> None:
        """Drops a sensor, with every track that it follows."""
        self._keep(~self.directions.pop(name).is_followed)

    @property
    def _tables(self) -> list[Table]:
        return [self.identities, self.places, *self.directions.values()]

    def _others(self, sensor: Sensor) -> list[Directions]:
        """Those of the other sensors that can be compared with."""
        others = (each for name, each in self.directions.items() if name != sensor.name)
        return [each for each in others if each.sensor.is_aligned]

    def _keep(self, is_kept: np.ndarray) -> None:
        if not is_kept.all():
            for table in self._tables:
                table.keep(is_kept)

    def _add(self, count: int) -> np.ndarray:
        rows = len(self.identities.ids) + np.arange(count)
        if count:
            for table in self._tables:
                table.extend(count)
            self.identities.name(rows)
        return rows

    def _advance(self, sensor: Sensor) -> Directions:
        # Each sensor forgets by its own clock, so one with a wrong clock harms no other.
        if sensor.name not in self.directions:
            self.directions[sensor.name] = Directions(sensor, len(self.identities.ids))
        own = self.directions[sensor.name]
        # A sensor whose frames come later must still find what was there in its time.
        lags_s = [sensor.time_s - each.sensor.time_s for each in self._others(sensor)]
        lag_s = max((lag for lag in lags_s if 0 < lag < MOST_LAG_S), default=0)
        own.advance(sensor, self.memory_s + lag_s)
        self._keep(np.any([each.is_followed for each in self.directions.values()], axis=0))
        return own

    def _expected_in_world(self, sensor: Sensor) -> tuple[Polar, np.ndarray]:
        """Where the tracks should be, and how wide in the last other sensor to see each, if any."""
        count = len(self.identities.ids)
        by_others = Polar.unknown(count)
        spans_rad = np.full(count, np.nan)
        if not sensor.is_aligned:
            return by_others, spans_rad

        least_ages_s = np.full(count, max(self.memory_s, MOST_LAG_S))
        for other in self._others(sensor):
            ages_s = sensor.time_s - other.seen_s
            is_newer = (ages_s > -MOST_LAG_S) & (ages_s <= least_ages_s)
            if is_newer.any():
                values, variances = other.expected_by(sensor)
                by_others.values[is_newer] = values[is_newer]
                by_others.variances[is_newer] = variances[is_newer]
                spans_rad[is_newer] = other.spans_rad[is_newer]
                least_ages_s[is_newer] = ages_s[is_newer]
        return self.places.expected_by(sensor).otherwise(by_others), spans_rad

    def _costs(
        self,
        own: Directions,
        in_view: Fit,
        in_world: Fit,
        is_shared: np.ndarray,
        detections: Detections,
    ) -> np.ndarray:
        """[tracks, detections]; NaN where they cannot be the same."""
        is_followed = own.is_followed[:, None]
        gates = np.where(is_followed, GATE, LINK_GATE)
        by_world = np.where(in_world.distances < gates, in_world.costs, np.nan)
        by_world += np.where(is_followed, 0, _LINK_COST)
        by_view = np.where(in_view.distances < GATE, in_view.costs, np.nan)

        if np.isfinite(detections.directions.values[:, 1]).all():
            # A picture is surer of who is who than a place, which sums up every source's errors.
            by_view += np.fmin(in_world.distances / 4, _MOST_WORLD_COST)
            costs = np.fmin(by_view, by_world + _MOST_WORLD_COST)
        else:
            costs = np.where(self.places.is_placed[:, None], by_world, np.fmin(by_view, by_world))
        # Only a track that this sensor follows, or another has seen by the same clock, can be it.
        costs[~(own.is_followed | is_shared)] = np.nan
        costs += _YOUTH_COST / np.fmax(self.places.range_counts, 1)[:, None]
        return costs + self._class_costs(detections)

    def _class_costs(self, detections: Detections) -> np.ndarray:
        return np.where(self.identities.classes[:, None] == detections.classes, 0, CLASS_COST)

    def _correct_places(
        self, rows: np.ndarray, is_stray: np.ndarray, sensor: Sensor, detections: Detections
    ) -> None:
        places = self.places
        is_ranged = detections.is_ranged
        is_hidden = detections.is_upper_bound
        # One that has been beyond every sensor's range starts afresh when it comes back.
        coast_s = np.maximum(self.memory_s, np.where(is_hidden, _HIDDEN_COAST_S, _LEAST_COAST_S))
        is_lapsed = ~is_ranged & (sensor.time_s - places.ranged_s[rows] > coast_s)
        places.clear(rows[is_lapsed])

        is_first = is_ranged & ~places.is_placed[rows]
        if is_first.any():
            xy_m = sensor.position_m + detections.xy_m[is_first]
            places.start(rows[is_first], xy_m, sensor.time_s)
        chosen = np.flatnonzero(is_first | (places.is_placed[rows] & ~is_hidden & ~is_stray))
        if len(chosen):
            places.correct(rows[chosen], chosen, detections, sensor)

    def _find_twins(
        self,
        rows: np.ndarray,
        own: Directions,
        in_world: Fit,
        is_shared: np.ndarray,
        detections: Detections,
    ) -> np.ndarray:
        """For each detection, a second track that it fits, which only other sensors see; or -1."""
        twins = np.full(len(rows), -1)
        is_foreign = is_shared & ~own.is_followed
        is_foreign[rows[rows >= 0]] = False
        if not is_foreign.any():
            return twins

        # What any one sensor tells apart is two obstacles.
        followers = np.column_stack([each.is_followed for each in self.directions.values()])
        is_told_apart = followers @ followers[rows].T
        distances = in_world.distances + self._class_costs(detections)
        is_likely = is_foreign[:, None] & (rows >= 0) & ~is_told_apart & (distances < LINK_GATE)
        tracks, paired = pair(np.where(is_likely, in_world.costs, np.nan))
        twins[paired] = tracks
        return twins

    def _merge(self, row: int, twin: int) -> int:
        """The one with a place lives on, or else the older. Gives its row."""
        is_placed = self.places.is_placed
        kept, dropped = sorted(
            (row, twin), key=lambda r: (not is_placed[r], self.identities.ids[r])
        )
        for directions in self.directions.values():
            if directions.is_followed[dropped]:
                directions.move(dropped, kept)
        return kept
