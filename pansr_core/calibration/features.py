"""Follows corners of land and clouds through small grey pictures. Waves move, so they are left."""

from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.calibration.keyframe import Surface, reduced
from pansr_core.calibration.rays import fractions_of, values_at

_SIDE = 480
_MOST_FEATURES = {Surface.LAND: 90, Surface.SKY: 50}
_SPACING_PX = 8
_WINDOW_PX = 13
_MOST_ROUND_TRIP_PX = 0.5
_LEAST_CORNER = 1e-5  # as cv2.cornerMinEigenVal gives it: a slope of half a grey level a pixel
_LEAST_CORNER_OVER_NOISE = 15


class Features(NamedTuple):
    """Those of one frame."""

    ids: np.ndarray  # [N], ascending; the same for one feature in every frame
    fractions_xy: np.ndarray  # [N, 2]
    is_land: np.ndarray  # [N]

    def where(self, chosen: np.ndarray) -> "Features":
        return Features(self.ids[chosen], self.fractions_xy[chosen], self.is_land[chosen])

    def among(self, *others: "Features") -> "Features":
        """Those that the others have too."""
        return self.where(np.all([np.isin(self.ids, other.ids) for other in others], axis=0))


class FeatureTracker:
    def __init__(self) -> None:
        self._grey: np.ndarray | None = None
        self._features = Features(np.empty(0, int), np.empty((0, 2)), np.empty(0, bool))
        self._next_id = 0

    def update(self, rgb: np.ndarray, surfaces: np.ndarray | None) -> Features:
        """`surfaces` [h, w], where the frame has them, say where new features may be taken."""
        grey = reduced(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), _SIDE)
        grey = cv2.GaussianBlur(grey, (5, 5), 0.8)
        if self._grey is not None and len(self._features.ids):
            self._follow(self._grey, grey)
        if surfaces is not None:
            self._renew(grey, surfaces)
        self._grey = grey
        return self._features

    def _pixels(self, grey: np.ndarray) -> np.ndarray:
        return (self._features.fractions_xy * grey.shape[::-1] - 0.5).astype(np.float32)

    def _follow(self, earlier: np.ndarray, grey: np.ndarray) -> None:
        start = self._pixels(grey)
        end, is_found = _flow(earlier, grey, start)
        back, is_found_back = _flow(grey, earlier, end)
        returns = np.linalg.norm(back - start, axis=1) < _MOST_ROUND_TRIP_PX
        margin = _WINDOW_PX / 2
        is_inside = ((end > margin) & (end < np.array(grey.shape[::-1]) - margin)).all(1)
        moved = self._features._replace(fractions_xy=fractions_of(end, grey.shape))
        self._features = moved.where(is_found & is_found_back & returns & is_inside)

    def _renew(self, grey: np.ndarray, surfaces: np.ndarray) -> None:
        surfaces = cv2.resize(surfaces, grey.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        is_scenery = np.isin(surfaces, list(_MOST_FEATURES))
        self._features = self._features.where(values_at(is_scenery, self._features.fractions_xy))

        strength = cv2.cornerMinEigenVal(grey, 5)
        noise = np.percentile(strength[::4, ::4], 10)
        is_free = cv2.erode(is_scenery.view(np.uint8), np.ones((5, 5), np.uint8))
        is_free[strength < max(_LEAST_CORNER, _LEAST_CORNER_OVER_NOISE * noise)] = 0
        for x, y in self._pixels(grey):
            cv2.circle(is_free, (int(x), int(y)), _SPACING_PX, (0,), cv2.FILLED)
        for surface, most in _MOST_FEATURES.items():
            is_land = surface == Surface.LAND
            wanted = most - np.count_nonzero(self._features.is_land == is_land)
            mask = np.where(surfaces == surface, is_free, np.uint8(0))
            if wanted <= 0 or not mask.any():
                continue
            corners = cv2.goodFeaturesToTrack(
                grey, int(wanted), 0.005, _SPACING_PX, mask=mask, blockSize=5
            )
            if corners is not None:
                self._add(fractions_of(corners.reshape(-1, 2), grey.shape), is_land)

    def _add(self, fractions_xy: np.ndarray, is_land: bool) -> None:
        count = len(fractions_xy)
        self._features = Features(
            np.concatenate([self._features.ids, self._next_id + np.arange(count)]),
            np.concatenate([self._features.fractions_xy, fractions_xy]),
            np.concatenate([self._features.is_land, np.full(count, is_land)]),
        )
        self._next_id += count


def _flow(
    first: np.ndarray, second: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        first, second, pixels, pixels.copy(), winSize=(_WINDOW_PX, _WINDOW_PX), maxLevel=3
    )
    return moved.reshape(-1, 2), status.ravel() == 1
