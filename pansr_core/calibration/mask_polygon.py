"""A mask as the text of own_boat_polygon, which needs no file."""

import json

import cv2
import numpy as np

from pansr_core.navigation.geometry.field_of_view import OwnBoat
from pansr_core.navigation.settings import NavigationSettings

_TOLERANCE_PX = 1.0
_MOST_CORNERS = 80
_MOST_MISS_PX = 2


def polygon_of(mask: np.ndarray) -> str | None:
    """None where one polygon cannot describe the mask [h, w], as with a railing."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    last_pixel_xy = np.array(mask.shape[::-1]) - 1
    corners = []
    # Several parts, such as a catamaran's bows, are joined along the picture's lower border.
    for contour in contours:
        pixels = cv2.approxPolyDP(contour, _TOLERANCE_PX, True).reshape(-1, 2)
        pixels = np.roll(pixels, -pixels[:, 1].argmax(), axis=0)
        if len(contours) > 1:
            pixels = np.vstack([pixels, pixels[0]])
        corners += np.round(pixels / last_pixel_xy, 4).tolist()
    if not 3 <= len(corners) <= _MOST_CORNERS:
        return None

    text = json.dumps(corners)
    drawn = OwnBoat(NavigationSettings(own_boat_polygon=text)).mask(mask.shape)
    square = np.ones((2 * _MOST_MISS_PX + 1, 2 * _MOST_MISS_PX + 1), np.uint8)
    near_outline = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, square)
    return text if near_outline[drawn != mask].all() else None
