"""A segmentation drawn over its picture, with tracks, ranges and a view from above."""

import cv2
import numpy as np

from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.structures.classes import BUOY, SKY, STATIC_OBSTACLE, VOID_CLASS, WATER, Category
from pansr_core.structures.segmentation import Segmentation

# The stuff colours are the LaRS benchmark's.
_KNOWN = {
    STATIC_OBSTACLE: (247, 195, 37),
    WATER: (41, 167, 224),
    SKY: (90, 75, 164),
    BUOY: (60, 235, 90),
}
_THING = (255, 40, 60)


def _colour(category: Category) -> tuple[int, ...]:
    other_stuff = tuple(60 + category.id * step % 190 for step in (67, 113, 41))
    return _KNOWN.get(category, _THING if category.is_thing else other_stuff)


def tint(rgb: np.ndarray, class_ids: np.ndarray, classes: tuple[Category, ...]) -> np.ndarray:
    palette = np.zeros((1, VOID_CLASS + 1, 3), np.uint8)  # void stays black
    for category in classes:
        palette[0, category.id] = _colour(category)
    colours = cv2.LUT(cv2.cvtColor(class_ids, cv2.COLOR_GRAY2RGB), palette)
    return cv2.addWeighted(rgb, 0.6, colours, 0.4, 0)


def draw_overlay(
    rgb: np.ndarray, segmentation: Segmentation, navigation: Navigation | None = None
) -> np.ndarray:
    picture = tint(rgb, segmentation.semantic, segmentation.classes)
    size = max(0.38, len(rgb) / 1400)
    for n, obstacle in enumerate(navigation.obstacles if navigation else segmentation.obstacles):
        left, top, right, bottom = (round(edge) for edge in obstacle.box_xyxy)
        cv2.rectangle(
            picture,
            (left, top),
            (right, bottom),
            _colour(obstacle.category),
            max(1, round(size * 2)),
        )
        _write(picture, f"{obstacle.category.name} {obstacle.confidence:.2f}", left, top - 4, size)
        if navigation:
            range_m = navigation.positions.ranges_m[n]
            bound = "<" * int(navigation.is_upper_bound[n])
            distance = f" {bound}{range_m:.0f} m" if np.isfinite(range_m) else ""
            _write(
                picture,
                f"#{navigation.tracks.ids[n]}{distance}",
                left,
                bottom + round(32 * size),
                size,
            )
    side = min(picture.shape[:2]) // 3
    if navigation and navigation.scan and side >= 32:
        picture[-side:, -side:] = _from_above(navigation, navigation.scan, side, size)
    return picture


def _write(picture: np.ndarray, text: str, left: int, baseline: int, size: float) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    x = max(0, min(left, picture.shape[1] - width))
    y = min(max(baseline, height), len(picture) - 2)
    for colour, shift in (((0, 0, 0), 1), ((255, 255, 255), 0)):
        cv2.putText(
            picture,
            text,
            (x + shift, y + shift),
            cv2.FONT_HERSHEY_SIMPLEX,
            size,
            colour,
            1,
            cv2.LINE_AA,
        )


def _from_above(navigation: Navigation, scan: Scan, side: int, size: float) -> np.ndarray:
    """The bow is up. Free water is blue; the view is fitted to what the camera sees."""
    ranges = np.minimum(np.nan_to_num(scan.ranges, posinf=np.inf), scan.range_max)[:, None]
    directions = np.column_stack([np.cos(scan.bearings), np.sin(scan.bearings)])
    extent = np.vstack([(0, 0), directions[~np.isnan(scan.ranges)] * scan.range_max])
    middle = (extent.min(0) + extent.max(0)) / 2
    scale = 0.92 * side / np.ptp(extent, axis=0).max()

    def pixels(xy_m: np.ndarray) -> np.ndarray:
        return (side / 2 - scale * (xy_m - middle)[..., ::-1]).round().astype(np.int32)

    view = np.full((side, side, 3), 30, np.uint8)
    cv2.fillPoly(view, [pixels(directions * ranges)], _colour(WATER), cv2.LINE_AA)
    for n in np.flatnonzero(np.isfinite(navigation.positions.ranges_m)):
        x, y = pixels(navigation.positions.xy_m[n]).tolist()
        cv2.circle(view, (x, y), max(2, side // 50), _colour(navigation.obstacles[n].category), -1)
        _write(view, str(navigation.tracks.ids[n]), x + side // 30, y, 0.9 * size)
    _write(view, f"{scan.range_max:g} m", 3, side, size)
    return view
