"""The water round the boat, from above."""

import cv2
import numpy as np

from pansr_core.drawing.style import colour_of, write_text
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.structures.classes import WATER


def draw_plan_view(navigation: Navigation, scan: Scan, side: int, size: float) -> np.ndarray:
    """The bow is up. Free water is blue; the view is fitted to what the camera sees."""
    ranges = np.minimum(np.nan_to_num(scan.ranges, posinf=np.inf), scan.range_max)[:, None]
    directions = np.column_stack([np.cos(scan.bearings), np.sin(scan.bearings)])
    extent = np.vstack([(0, 0), directions[~np.isnan(scan.ranges)] * scan.range_max])
    middle = (extent.min(0) + extent.max(0)) / 2
    scale = 0.92 * side / np.ptp(extent, axis=0).max()

    def pixels(xy_m: np.ndarray) -> np.ndarray:
        return (side / 2 - scale * (xy_m - middle)[..., ::-1]).round().astype(np.int32)

    view = np.full((side, side, 3), 30, np.uint8)
    cv2.fillPoly(view, [pixels(directions * ranges)], colour_of(WATER), cv2.LINE_AA)
    for n in np.flatnonzero(np.isfinite(navigation.positions.ranges_m)):
        x, y = pixels(navigation.positions.xy_m[n]).tolist()
        cv2.circle(
            view, (x, y), max(2, side // 50), colour_of(navigation.obstacles[n].category), -1
        )
        write_text(view, str(navigation.tracks.ids[n]), x + side // 30, y, 0.9 * size)
    write_text(view, f"{scan.range_max:g} m", 3, side, size)
    return view
