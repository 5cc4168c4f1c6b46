"""The attitudes that a picture allows, where it contradicts the stated one.

Rays are in the stated level frame, turned so that x lies in the middle of the view. Another
attitude is another horizon: a plane with a slope along x and one along y. Where it lies above the
stated horizon, the water is nearer than was believed.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.checks.horizon_bounds import HorizonBounds
from pansr_core.navigation.checks.straight_edge import StraightEdge, straight_edge
from pansr_core.navigation.geometry.poses import levelling, rotation_of

_STEPS = np.tan(np.radians(np.linspace(-12, 12, 49, dtype=np.float32)))
_SLOPES = np.stack(np.meshgrid(_STEPS, _STEPS)).reshape(2, -1)  # [2, horizons]

_LABEL_NOISE_RAD = np.radians(0.3)  # of a labelled edge
# Shares of the lines through the picture
_LEAST_CONTRADICTING = 0.12  # fewer are stray labels
_SLACK = 0.06  # a horizon that crosses this many more than the best one is allowed too
_MOST_UNEXPLAINED = 0.5
_LEAST_CONFIRMING = 0.4

_SKY_WEIGHT = 0.5  # bright water is often labelled sky, which ends its beams anyway
_LEAST_LEAN = 2.4  # in tolerances
_LEAN_WEIGHT = 10  # of being parallel to a straight waterline, against being near the stated one


class Contradiction(NamedTuple):
    seen: str
    up: np.ndarray  # [3], optical: the likeliest attitude that the picture allows
    rise_rad: float  # how much higher than that the horizon may lie, at the worst place in view
    is_explained: bool  # if not, no attitude nearby fits the picture
    is_certain: bool  # if not, the stated attitude is unlikely but possible


class HorizonSearch:
    """One picture's bounds, seen from the attitude `up`, a unit vector in the optical frame."""

    def __init__(self, bounds: HorizonBounds, up: np.ndarray, pixel_rad: float) -> None:
        tilt = levelling(up)
        facing_rad = np.arctan2(tilt[1, 2], tilt[0, 2])
        self._to_level = (rotation_of(0, 0, -facing_rad) @ tilt).astype(np.float32)
        self._pixel_rad = pixel_rad
        self._water = self._to_level @ bounds.water_rays
        self._sky = self._to_level @ bounds.sky_rays
        self._middles = self._to_level @ bounds.middle_rays
        self._lines = max(bounds.middle_rays.shape[1], 1)

    def is_contradicted(self, tolerance_rad: float) -> bool:
        return sum(self._crossed(tolerance_rad)) >= _LEAST_CONTRADICTING * self._lines

    def is_confirmed(self, tolerance_rad: float) -> bool:
        """Whether water and sky both reach the horizon, so that no other attitude would do."""
        limit = np.sin(tolerance_rad + self._pixel_rad)
        meet = (np.abs(self._water[2]) < limit) & (np.abs(self._sky[2]) < limit)
        return bool(np.count_nonzero(meet) >= _LEAST_CONFIRMING * self._lines)

    def rise_rad(self, other_up: np.ndarray) -> float:
        """How far another attitude's horizon lies above this one, at the worst place in view."""
        sines = -(self._to_level @ other_up)[:2] @ self._directions
        return float(np.arcsin(np.clip(sines.max(initial=0), 0, 1)))

    @cached_property
    def waterline(self) -> StraightEdge | None:
        return straight_edge(self._water, self._pixel_rad)

    def contradiction(self, tolerance_rad: float) -> Contradiction | None:
        water_above, sky_below = self._crossed(tolerance_rad)
        is_crossed = water_above + _SKY_WEIGHT * sky_below >= _LEAST_CONTRADICTING * self._lines
        leans = self._leans(tolerance_rad)
        if not (is_crossed or leans):
            return None
        crossed = self._crossed_by_each()
        least = int(crossed.min())
        allowed = _SLOPES[:, crossed <= least + _SLACK * self._lines]
        costs = (allowed**2).sum(0)
        if leans and self.waterline:
            costs += _LEAN_WEIGHT * (allowed[1] - np.tan(self.waterline.lean_rad)) ** 2
        likeliest = allowed[:, costs.argmin()]

        is_explained = least < _MOST_UNEXPLAINED * self._lines
        fits_better = water_above + sky_below - least >= _LEAST_CONTRADICTING * self._lines
        is_certain = fits_better or not is_explained
        if is_certain:
            kind = "water is seen above" if water_above >= sky_below else "sky is seen below"
        elif leans and abs(likeliest[1]) > (_LEAST_LEAN - 0.5) * tolerance_rad:
            kind = "the waterline leans into"
        else:
            return None  # the labels are at fault, or the sky shows that the shore really slants
        rises = self._directions[:, [0, self._lines // 2, -1]].T @ (allowed - likeliest[:, None])
        up = self._to_level.T @ np.array([-likeliest[0], -likeliest[1], 1], float)
        up /= np.linalg.norm(up)
        rise_rad = float(np.arctan(rises.max()))
        return Contradiction(f"{kind} the horizon", up, rise_rad, is_explained, is_certain)

    def _leans(self, tolerance_rad: float) -> bool:
        """A shore leans steeply only where it is near. One that also meets the horizon at the
        edge of the view is far more often a distant shore under a wrong roll."""
        if not (self._water[2] > -tolerance_rad).any() or self.waterline is None:
            return False
        is_steep = abs(self.waterline.lean_rad) > _LEAST_LEAN * tolerance_rad
        if not (is_steep and self.waterline.top_rad > -tolerance_rad / 2):
            return False
        skyline = straight_edge(self._sky, self._pixel_rad)  # a low quay's stays level
        return skyline is None or abs(skyline.lean_rad) > tolerance_rad

    def _crossed(self, tolerance_rad: float) -> tuple[int, int]:
        """The lines with water above the horizon, and those with sky below it."""
        limit = np.sin(min(tolerance_rad + self._pixel_rad, 1))
        water_above = np.count_nonzero(self._water[2] > limit)
        sky_below = np.count_nonzero(self._sky[2] < -limit)
        return int(water_above), int(sky_below)

    def _crossed_by_each(self) -> np.ndarray:
        """[horizons]: the lines on which it passes under the water or over the sky."""
        noise = np.float32(_LABEL_NOISE_RAD + self._pixel_rad)
        water = self._water[:, np.isfinite(self._water[0])]
        sky = self._sky[:, np.isfinite(self._sky[0])]
        under_water = (water[2] - noise)[:, None] > water[:2].T @ _SLOPES
        over_sky = (sky[2] + noise)[:, None] < sky[:2].T @ _SLOPES
        return under_water.sum(0, dtype=np.int16) + over_sky.sum(0, dtype=np.int16)

    @cached_property
    def _directions(self) -> np.ndarray:
        """[2, L]: unit vectors along the bearings of the lines."""
        level = np.nan_to_num(self._middles[:2])
        return level / np.maximum(np.hypot(*level), 1e-6)
