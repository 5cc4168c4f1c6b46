"""Who each track is."""

import numpy as np

from pansr_core.navigation.tracking.table import Table

_LEAST_TWIN_TIME_S = 0.5


class Identities(Table):
    COLUMNS = ("ids", "classes", "twin_ids", "twin_since_s")

    def __init__(self) -> None:
        self.ids = np.zeros(0)
        self.classes = np.zeros(0)
        self.twin_ids = np.zeros(0)  # another sensor's track that seems to be the same obstacle
        self.twin_since_s = np.zeros(0)
        self._next_id = 1

    def name(self, rows: np.ndarray) -> None:
        """Ids start from 1 and are never used again."""
        self.ids[rows] = self._next_id + np.arange(len(rows))
        self._next_id += len(rows)

    def note_twins(self, seen: np.ndarray, twins: np.ndarray, time_s: float) -> np.ndarray:
        """Whether each of the rows `seen` has had the same twin for long enough to trust it.

        `twins` are rows too, or -1 for none.
        """
        twin_ids = np.where(twins >= 0, self.ids[twins], np.nan)
        self.twin_since_s[seen[twin_ids != self.twin_ids[seen]]] = time_s
        self.twin_ids[seen] = twin_ids
        return time_s - self.twin_since_s[seen] >= _LEAST_TWIN_TIME_S
