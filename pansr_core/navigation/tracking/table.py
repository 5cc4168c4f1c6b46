"""Arrays that have one row for each track."""

import numpy as np


class Table:
    """A subclass names its float arrays in `COLUMNS`. An empty row is NaN."""

    COLUMNS: tuple[str, ...] = ()

    def keep(self, rows: np.ndarray) -> None:
        for name in self.COLUMNS:
            setattr(self, name, getattr(self, name)[rows])

    def extend(self, count: int) -> None:
        for name in self.COLUMNS:
            column = getattr(self, name)
            empty = np.full((count, *column.shape[1:]), np.nan)
            setattr(self, name, np.concatenate([column, empty]))

    def clear(self, rows: np.ndarray | int) -> None:
        for name in self.COLUMNS:
            getattr(self, name)[rows] = np.nan

    def move(self, row: int, to_row: int) -> None:
        for name in self.COLUMNS:
            column = getattr(self, name)
            column[to_row] = column[row]
        self.clear(row)
