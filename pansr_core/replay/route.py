"""Where the boat and the tracks went, and what the map marked, in bounded memory."""

import math
from array import array

import numpy as np

from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.scans.merged_scan import base_state
from pansr_core.navigation.scans.placement import Placement
from pansr_core.pipeline.frames import Perception
from pansr_core.report.trip import Route

_STEP_S = 0.5
_MOST_OWN_POINTS = 4000
_MOST_CELLS = 8000


class Trail:
    """A path that is thinned as it grows. It is in the first odometry frame that it is given."""

    def __init__(self, most_points: int) -> None:
        self.frame = ""
        self._most_points = most_points
        self._step_s = _STEP_S
        self._rows = array("d")  # time_s, x_m, y_m and epoch, of one point after another
        self._newest: tuple[float, ...] = ()  # the end of the path, until it is a step long

    def add(self, time_s: float, x_m: float, y_m: float, ego: EgoState) -> None:
        """The place is in `ego.frame`, or relative to the boat if that is empty."""
        if not math.isfinite(x_m + y_m):
            return
        if ego.frame and not self.frame:
            self.frame = ego.frame
            self._rows = array("d")
        if ego.frame != self.frame:
            return
        self._newest = (time_s, x_m, y_m, ego.epoch)
        if self._rows and time_s < self._rows[-4] + self._step_s:
            return
        self._rows.extend(self._newest)
        self._newest = ()
        if len(self._rows) > 4 * self._most_points:
            self._rows = array("d", np.reshape(self._rows, (-1, 4))[::2].ravel())
            self._step_s *= 2

    def points(self) -> np.ndarray:
        """[N, (time_s, x_m, y_m)], with a row of NaN wherever the odometry jumped."""
        rows = np.reshape([*self._rows, *self._newest], (-1, 4))
        jumps = np.flatnonzero(np.diff(rows[:, 3]))
        return np.insert(rows[:, :3], jumps + 1, np.nan, axis=0)


class RouteLog:
    def __init__(self, cell_m: float) -> None:
        """The occupied cells start at a side of `cell_m`, which doubles when there are too many."""
        self._own = Trail(_MOST_OWN_POINTS)
        self._cell_m = cell_m
        self._cells: set[complex] = set()  # column + i row
        self._mapped_s = -math.inf

    def add(self, perception: Perception) -> None:
        time_s = perception.frame.started_s
        navigation = perception.navigation
        # Each camera's own state is of the water below that camera.
        ego = base_state(navigation) if navigation.geometry else navigation.ego
        x_m, y_m = ego.position_m if ego.frame else (0, 0)
        self._own.add(time_s, x_m, y_m, ego)

        local_map = perception.local_map
        is_placed = self._own.frame and local_map.ego.frame == self._own.frame
        if is_placed and navigation.scan and time_s >= self._mapped_s + _STEP_S:
            self._mapped_s = time_s
            self._add_marks(local_map)

    def route(self) -> Route:
        cells = np.sort(np.array(list(self._cells), complex))
        centres_m = self._cell_m * (np.column_stack([cells.real, cells.imag]) + 0.5)
        return Route(self._own.frame, self._own.points(), centres_m, self._cell_m)

    def _add_marks(self, local_map: LocalMap) -> None:
        places_m = Placement.of(local_map.ego).to_parent(local_map.marks["place_m"])
        self._cells.update(_floored(places_m[np.isfinite(places_m)] / self._cell_m))
        while len(self._cells) > _MOST_CELLS:
            self._cells = set(_floored(np.array(list(self._cells)) / 2))
            self._cell_m *= 2


def _floored(places: np.ndarray) -> list[complex]:
    return (np.floor(places.real) + 1j * np.floor(places.imag)).tolist()
