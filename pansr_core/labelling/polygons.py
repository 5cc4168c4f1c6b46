"""Masks as plain polygons, for a tool that knows neither holes nor objects in several parts."""

import cv2
import numpy as np
from scipy.spatial import KDTree

_TOLERANCE_PX = 0.75
_ZOOM = 2  # a contour runs through pixels' centres, and would lose half a pixel all round


def mask_polygons(mask: np.ndarray, is_one_object: bool) -> list[np.ndarray]:
    """[N, (x, y)] in pixels for each piece of an [H, W] bool mask, or one for all of them.

    A hole, or another piece, is joined on by a slit without width.
    """
    zoomed = mask.view(np.uint8).repeat(_ZOOM, 0).repeat(_ZOOM, 1)
    contours, hierarchy = cv2.findContours(zoomed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return []
    rings = [_simplified(contour) for contour in contours]
    parents = hierarchy[0, :, 3].tolist()
    pieces = {place: rings[place] for place, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            pieces[parent] = _joined(pieces[parent], ring)
    polygons = list(pieces.values())
    while is_one_object and len(polygons) > 1:
        polygons[0] = _joined(polygons[0], polygons.pop())
    return polygons


def _simplified(contour: np.ndarray) -> np.ndarray:
    simple = cv2.approxPolyDP(contour, _TOLERANCE_PX * _ZOOM, closed=True)
    points = simple if len(simple) > 3 else contour
    return (points[:, 0] + 0.5) / _ZOOM


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Goes round `second` from where the two are nearest, and comes back the same way."""
    gaps, nearest = KDTree(first).query(second)
    in_second = int(gaps.argmin())
    in_first = int(nearest[in_second])
    detour = [second[in_second:], second[: in_second + 1]]
    return np.concatenate([first[: in_first + 1], *detour, first[in_first:]])
