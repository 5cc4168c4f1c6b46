"""The colours and the lettering of every drawing."""

import cv2
import numpy as np

from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER, Category

# The stuff colours are the LaRS benchmark's.
_KNOWN = {
    STATIC_OBSTACLE: (247, 195, 37),
    WATER: (41, 167, 224),
    SKY: (90, 75, 164),
}
_THING = (235, 70, 235)  # no buoy is painted so


def colour_of(category: Category) -> tuple[int, ...]:
    other_stuff = tuple(60 + category.id * step % 190 for step in (67, 113, 41))
    return _KNOWN.get(category, _THING if category.is_thing else other_stuff)


def write_text(picture: np.ndarray, text: str, left: int, baseline: int, size: float) -> None:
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
