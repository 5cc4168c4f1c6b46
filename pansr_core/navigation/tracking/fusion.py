"""One set of tracks for any number of sensors that give positions, or bearings alone.

A track has an id, a direction for each sensor that sees it, and a place once it has a range.
"""

import numpy as np

from pansr_core.navigation.tracking.association import Association
from pansr_core.navigation.tracking.directions import Directions
from pansr_core.navigation.tracking.identities import Identities
from pansr_core.navigation.tracking.places import Places
from pansr_core.navigation.tracking.sweep import MOST_LAG_S, Detections, Sensor
from pansr_core.navigation.tracking.table import Table

_PATIENCE_S = 0.7  # how long a sensor may contradict what else is known of a track
_LEAST_COAST_S = 1.0  # how long a place lasts without a range, if the memory is shorter
_HIDDEN_COAST_S = 10.0  # the same, while the obstacle is seen but its waterline is not


class Fusion:
    def __init__(self, memory_s: float) -> None:
        self.memory_s = memory_s
        self.identities = Identities()
        self.places = Places()
        self.directions: dict[str, Directions] = {}  # by sensor

    def update(self, sensor: Sensor, detections: Detections) -> np.ndarray:
        """Each detection's row in the tables, which holds until the next update."""
        own = self._advance(sensor)
        others = [each for each in self.directions.values() if each is not own]
        association = Association(
            detections, own, others, self.places, self.identities.classes, self.memory_s
        )
        twins = association.twins()
        is_doubtful = association.is_stray | association.is_ambiguous()
        rows = self._settle_disputes(own, association)

        is_new = rows < 0
        rows[is_new] = self._add(int(is_new.sum()))
        self.identities.classes[rows] = detections.classes
        own.correct(rows, detections, is_new | ~association.is_in_view)
        if sensor.is_aligned:
            self._drop_old_places(own, rows, detections)
            self._correct_places(sensor, rows, detections, is_doubtful)
        for index in np.flatnonzero(self.identities.note_twins(rows, twins, sensor.time_s)):
            rows[index] = self._merge(rows[index], twins[index])
        return rows

    def forget(self, name: str) -> None:
        """Drops a sensor, with every track that it follows."""
        self._keep(~self.directions.pop(name).is_followed)

    @property
    def _tables(self) -> list[Table]:
        return [self.identities, self.places, *self.directions.values()]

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
        """Each sensor forgets by its own clock, so one with a wrong clock harms no other."""
        if sensor.name not in self.directions:
            self.directions[sensor.name] = Directions(sensor, len(self.identities.ids))
        own = self.directions[sensor.name]
        # A sensor whose frames come later must still find what was there in its time.
        times_s = [each.sensor.time_s for each in self.directions.values() if each is not own]
        lags_s = [sensor.time_s - time_s for time_s in times_s]
        lag_s = max((lag for lag in lags_s if 0 < lag < MOST_LAG_S), default=0)
        own.advance(sensor, self.memory_s + lag_s)
        self._keep(np.any([each.is_followed for each in self.directions.values()], axis=0))
        return own

    def _settle_disputes(self, own: Directions, association: Association) -> np.ndarray:
        """Believes a detection that has contradicted its track for long. Gives the rows then.

        Either that track was wrongly linked to another sensor's, or its place is wrong.
        """
        time_s = own.sensor.time_s
        rows = association.rows.copy()
        own.agreed_s[rows[(rows >= 0) & ~association.is_stray]] = time_s
        strays = np.flatnonzero(association.is_stray)
        lasting = strays[time_s - own.agreed_s[rows[strays]] > _PATIENCE_S]
        if len(lasting):
            is_another = association.contradicts_others(lasting)
            self.places.clear(rows[lasting[~is_another]])
            own.clear(rows[lasting[is_another]])
            rows[lasting[is_another]] = -1
        return rows

    def _drop_old_places(self, own: Directions, rows: np.ndarray, detections: Detections) -> None:
        """One that has been beyond every sensor's range starts afresh when it comes back."""
        coast_s = np.full(len(own.seen_s), max(self.memory_s, _LEAST_COAST_S), float)
        coast_s[rows[detections.is_upper_bound]] = max(self.memory_s, _HIDDEN_COAST_S)
        coast_s[rows[detections.is_ranged]] = np.inf
        is_old = own.is_followed & (own.sensor.time_s - self.places.ranged_s > coast_s)
        if is_old.any():
            self.places.clear(is_old)

    def _correct_places(
        self, sensor: Sensor, rows: np.ndarray, detections: Detections, is_doubtful: np.ndarray
    ) -> None:
        places = self.places
        is_first = detections.is_ranged & ~places.is_placed[rows]
        if is_first.any():
            xy_m = sensor.position_m + detections.xy_m[is_first]
            places.start(rows[is_first], xy_m, sensor.time_s)
        is_usable = places.is_placed[rows] & ~detections.is_upper_bound & ~is_doubtful
        chosen = np.flatnonzero(is_first | is_usable)
        if len(chosen):
            places.correct(rows[chosen], chosen, detections, sensor)

    def _merge(self, row: int, twin: int) -> int:
        """The one with a place lives on, or else the older. Gives its row."""
        is_placed = self.places.is_placed
        ids = self.identities.ids
        kept, dropped = sorted((row, twin), key=lambda each: (not is_placed[each], ids[each]))
        for directions in self.directions.values():
            if directions.is_followed[dropped]:
                directions.move(dropped, kept)
        return kept
