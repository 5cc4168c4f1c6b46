"""The water round the boat, from above."""

import cv2
import numpy as np

from pansr_core.drawing.style import colour_of, write_text
from pansr_core.navigation.colour.palette import PAINTS_RGB
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.map.occupancy import FREE, OCCUPIED, occupancy_grid
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.scans.placement import Placement
from pansr_core.structures.classes import STATIC_OBSTACLE, WATER

_UNKNOWN = (30, 30, 30)
_BOAT = (255, 255, 255)
_LEAST_SURROUNDINGS = 0.2  # of the scan's range, shown on every side of the boat


def draw_plan_view(
    navigation: Navigation, scan: Scan, local_map: LocalMap, side: int, size: float
) -> np.ndarray:
    """[side, side, 3] with the bow up: the map's free water in blue, its obstacles in yellow."""
    directions = np.exp(1j * scan.bearings)
    reaches_m = scan.range_max * np.where(np.isposinf(scan.ranges), 1, _LEAST_SURROUNDINGS)
    shown_m = np.fmax(reaches_m, np.minimum(scan.ranges, scan.range_max)) * directions
    extent_m = 1.08 * max(np.ptp(shown_m.real), np.ptp(shown_m.imag))
    least_m = complex(shown_m.real.min(), shown_m.imag.min())
    most_m = complex(shown_m.real.max(), shown_m.imag.max())
    corner_m = (least_m + most_m - extent_m * (1 + 1j)) / 2
    resolution_m = extent_m / side

    def pixel(place_m: complex) -> tuple[int, int]:
        cell = (place_m - corner_m) / resolution_m
        return side - 1 - int(cell.imag), side - 1 - int(cell.real)

    view = np.full((side, side, 3), _UNKNOWN, np.uint8)
    placement = local_map.placement_in(navigation.ego) or Placement()
    grid = occupancy_grid(local_map, placement, corner_m, resolution_m, side)
    cells = grid.cells.T[::-1, ::-1]
    is_occupied = cv2.dilate((cells == OCCUPIED).astype(np.uint8), np.ones((2, 2), np.uint8))
    view[cells == FREE] = colour_of(WATER)
    view[is_occupied > 0] = colour_of(STATIC_OBSTACLE)
    radius = max(2, side // 50)
    cv2.drawMarker(view, pixel(0), _BOAT, cv2.MARKER_TRIANGLE_UP, 2 * radius)
    for number in np.flatnonzero(navigation.positions.ranges_m <= 2 * scan.range_max):
        x, y = pixel(complex(*navigation.positions.xy_m[number]))
        if 0 <= x < side and 0 <= y < side:
            of_class = colour_of(navigation.obstacles[number].category)
            paint = PAINTS_RGB.get(navigation.colours[number], of_class)
            cv2.circle(view, (x, y), radius, paint, -1)
            write_text(view, str(navigation.tracks.ids[number]), x + side // 30, y, 0.9 * size)
    write_text(view, f"{scan.range_max:g} m", 3, side, size)
    return view
