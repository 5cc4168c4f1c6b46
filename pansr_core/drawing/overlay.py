"""A segmentation drawn over its picture, with tracks, ranges and a view from above."""

import cv2
import numpy as np

from pansr_core.drawing.plan_view import draw_plan_view
from pansr_core.drawing.style import colour_of, write_text
from pansr_core.navigation.colour.classifier import buoy_colours
from pansr_core.navigation.colour.palette import PAINTS_RGB, coloured_name
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.navigator import Navigation
from pansr_core.structures.classes import VOID_CLASS, Category
from pansr_core.structures.segmentation import Segmentation


def tint(rgb: np.ndarray, class_ids: np.ndarray, classes: tuple[Category, ...]) -> np.ndarray:
    palette = np.zeros((1, VOID_CLASS + 1, 3), np.uint8)  # void stays black
    for category in classes:
        palette[0, category.id] = colour_of(category)
    colours = cv2.LUT(cv2.cvtColor(class_ids, cv2.COLOR_GRAY2RGB), palette)
    return cv2.addWeighted(rgb, 0.6, colours, 0.4, 0)


def draw_overlay(
    rgb: np.ndarray,
    segmentation: Segmentation,
    navigation: Navigation | None = None,
    local_map: LocalMap | None = None,
) -> np.ndarray:
    """[H, W, 3] uint8, like `rgb`. With a scan, the map is shown in the lower right corner."""
    picture = tint(rgb, segmentation.semantic, segmentation.classes)
    size = max(0.38, len(rgb) / 1400)
    if navigation:
        obstacles = navigation.obstacles
        colours = navigation.colours
    else:
        obstacles = segmentation.obstacles
        colours = buoy_colours(rgb, segmentation.panoptic, obstacles).names
    for n, obstacle in enumerate(obstacles):
        left, top, right, bottom = map(round, obstacle.box_xyxy)
        paint = PAINTS_RGB.get(colours[n], colour_of(obstacle.category))
        cv2.rectangle(picture, (left, top), (right, bottom), paint, max(1, round(size * 2)))
        name = coloured_name(obstacle, colours[n])
        write_text(picture, f"{name} {obstacle.confidence:.2f}", left, top - 4, size)
        if navigation:
            write_text(picture, _track_text(navigation, n), left, bottom + round(32 * size), size)
    side = min(picture.shape[:2]) // 3
    if navigation and navigation.scan and local_map and side >= 32:
        picture[-side:, -side:] = draw_plan_view(navigation, navigation.scan, local_map, side, size)
    return picture


def _track_text(navigation: Navigation, number: int) -> str:
    """Such as `#3 <25 m`, or `#3 24.6 m lidar`."""
    text = f"#{navigation.tracks.ids[number]}"
    range_m = navigation.positions.ranges_m[number]
    source = navigation.range_sources[number]
    bound = "<" if navigation.is_upper_bound[number] else ""
    if not source:
        return text
    if source == "camera":
        return f"{text} {bound}{range_m:.0f} m"
    return f"{text} {bound}{range_m:.1f} m {source}"
