"""A segmentation drawn over its picture."""

import cv2
import numpy as np

from pansr_core.classes import BUOY, SKY, STATIC_OBSTACLE, VOID_CLASS, WATER, Category
from pansr_core.segmentation import Segmentation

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


def draw_overlay(rgb: np.ndarray, segmentation: Segmentation) -> np.ndarray:
    palette = np.zeros((1, VOID_CLASS + 1, 3), np.uint8)  # void stays black
    for category in segmentation.classes:
        palette[0, category.id] = _colour(category)
    tint = cv2.LUT(cv2.cvtColor(segmentation.semantic, cv2.COLOR_GRAY2RGB), palette)
    picture = cv2.addWeighted(rgb, 0.6, tint, 0.4, 0)

    size = max(0.38, len(rgb) / 1400)
    thickness = max(1, round(size * 2))
    for obstacle in segmentation.obstacles:
        left, top, right, bottom = (round(edge) for edge in obstacle.box_xyxy)
        cv2.rectangle(picture, (left, top), (right, bottom), _colour(obstacle.category), thickness)
        text = f"{obstacle.category.name} {obstacle.confidence:.2f}"
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        x, y = max(0, min(left, rgb.shape[1] - width)), max(top - 4, height)
        for colour, shift in (((0, 0, 0), 1), ((255, 255, 255), 0)):
            corner = (x + shift, y + shift)
            cv2.putText(
                picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA
            )
    return picture
