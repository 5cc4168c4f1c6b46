"""obstacles.csv: one row for each obstacle in each frame."""

import csv
import math
from typing import Any, TextIO

from pansr_core.navigation.navigator import Navigation

_COLUMNS = (
    "stamp_s", "track_id", "class_name", "confidence", "left_px", "top_px", "right_px", "bottom_px",
    "area_px", "bearing_deg", "range_m", "range_is_upper_bound", "width_m", "track_frame",
    "x_m", "y_m", "vx_mps", "vy_mps", "closest_distance_m", "closest_time_s", "camera",
    "range_source", "colour", "colour_confidence",
)  # fmt: skip
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run is quoted, and a number that is not known is empty."""
    if isinstance(value, str):
        is_formula = value.lstrip(" ").startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value
    if isinstance(value, float):
        return round(value, 3) if math.isfinite(value) else ""
    return int(value)


class ObstacleTable:
    def __init__(self, file: TextIO) -> None:
        self._writer = csv.DictWriter(file, _COLUMNS)
        self._writer.writeheader()

    def add(self, camera: str, header: Any, navigation: Navigation) -> None:
        """`header` is the image's."""
        stamp = f"{header.stamp.sec}.{header.stamp.nanosec:09d}"
        for number in range(len(navigation.obstacles)):
            row = {"stamp_s": stamp, "camera": camera, **_obstacle_row(navigation, number)}
            self._writer.writerow({name: _cell(value) for name, value in row.items()})


def _obstacle_row(navigation: Navigation, number: int) -> dict[str, Any]:
    obstacle = navigation.obstacles[number]
    positions = navigation.positions
    tracks = navigation.tracks
    colour = navigation.colours[number]
    left, top, right, bottom = obstacle.box_xyxy
    return {
        "track_id": tracks.ids[number],
        "class_name": obstacle.category.name,
        "confidence": obstacle.confidence,
        "left_px": left,
        "top_px": top,
        "right_px": right,
        "bottom_px": bottom,
        "area_px": obstacle.area_px,
        "bearing_deg": math.degrees(navigation.bearings_rad[number]),
        "range_m": positions.ranges_m[number],
        "range_is_upper_bound": navigation.is_upper_bound[number],
        "width_m": positions.widths_m[number],
        "track_frame": navigation.ego.frame,
        "x_m": tracks.xy_m[number, 0],
        "y_m": tracks.xy_m[number, 1],
        "vx_mps": tracks.velocities_mps[number, 0],
        "vy_mps": tracks.velocities_mps[number, 1],
        "closest_distance_m": tracks.closest_distances_m[number],
        "closest_time_s": tracks.closest_times_s[number],
        "range_source": navigation.range_sources[number],
        "colour": colour,
        "colour_confidence": navigation.colour_confidences[number] if colour else "",
    }
