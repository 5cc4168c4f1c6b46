"""The local map as a grid of cells, numbered as in nav_msgs/OccupancyGrid."""

from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.navigation.map.local_map import LocalMap, View
from pansr_core.navigation.map.settings import MapSettings
from pansr_core.navigation.scans.placement import Placement

FREE = 0
OCCUPIED = 100
UNKNOWN = -1
_MOST_CELLS = 1000  # a side
_FRACTION_BITS = 4  # of OpenCV's coordinates


class OccupancyGrid(NamedTuple):
    cells: np.ndarray  # [y, x] int8
    corner_m: complex  # of the first cell
    resolution_m: float


def rolling_grid(local_map: LocalMap, placement: Placement, settings: MapSettings) -> OccupancyGrid:
    """Round the boat, whose level frame is at `placement`. Cells keep their places as it moves."""
    resolution_m = settings.map_resolution_m
    side = min(round(settings.map_size_m / resolution_m), _MOST_CELLS)
    corner_m = resolution_m * (np.round(placement.origin_m / resolution_m) - side // 2 * (1 + 1j))
    return occupancy_grid(local_map, placement, complex(corner_m), resolution_m, side)


def occupancy_grid(
    local_map: LocalMap, placement: Placement, corner_m: complex, resolution_m: float, side: int
) -> OccupancyGrid:
    """A square of `side` cells, in the frame in which the map's level frame is at `placement`."""
    cells = np.full((side, side), UNKNOWN, np.int8)

    def coordinates(places_m: np.ndarray) -> np.ndarray:
        """[N, (x, y)] in cells, whose centres lie at whole numbers."""
        scaled = (placement.to_parent(places_m) - corner_m) / resolution_m
        return np.column_stack([scaled.real, scaled.imag]) - 0.5

    def fill(view: View, near_m: np.ndarray, far_m: np.ndarray, value: int) -> None:
        for outline_m in _outlines(view, near_m, far_m):
            corners = coordinates(view.placement.to_parent(outline_m)) * 2**_FRACTION_BITS
            cv2.fillPoly(cells, [corners.round().astype(np.int32)], (value,), shift=_FRACTION_BITS)

    for view in local_map.views:
        scan = view.scan
        # What a newer view does not show as free is no longer known to be.
        fill(view, view.near_edges_m, np.full_like(scan.ranges, scan.range_max), UNKNOWN)
        # A cell's margin, as the outline's own cells are filled too.
        free_to_m = np.minimum(scan.ranges, scan.range_max) - resolution_m
        fill(view, view.near_edges_m + resolution_m, free_to_m, FREE)

    marked = coordinates(local_map.discs()[0]).round()
    columns, rows = marked[((marked >= 0) & (marked < side)).all(1)].astype(int).T
    cells[rows, columns] = OCCUPIED
    return OccupancyGrid(cells, corner_m, resolution_m)


def _outlines(view: View, near_m: np.ndarray, far_m: np.ndarray) -> list[np.ndarray]:
    """One polygon for each run of beams that have something between their two ranges."""
    directions = np.exp(1j * view.scan.bearings)
    beams = np.flatnonzero(near_m < far_m)
    runs = np.split(beams, np.flatnonzero(np.diff(beams) > 1) + 1)
    return [
        np.concatenate([far_m[run] * directions[run], (near_m[run] * directions[run])[::-1]])
        for run in runs
        if len(run)
    ]
