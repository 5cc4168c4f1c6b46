"""The own boat: what keeps its outline in the picture while the surroundings move.

A mask over open water would hide obstacles. So a part counts only if it reaches the picture's
border, and is bounded by edges that are in the same place in nine frames of ten.
"""

from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from pansr_core.calibration.estimate import UndeterminedError
from pansr_core.calibration.features import Features
from pansr_core.calibration.keyframe import Keyframe, Surface, quarter_turns, reduced
from pansr_core.calibration.rays import values_at

_SIDE = 400
_LEAST_KEYFRAMES = 10
_LEAST_SLOPE = 1.5  # grey levels a pixel
_LEAST_SHARPNESS = 1.5  # an edge's slope over that of its surroundings
_LEAST_PRESENCE = 0.9
_LEAST_FIXED_OUTLINE = 0.7
_STILL_CHANGE = 0.4  # what varies so much less than water is a deck, even if it passes for water
_LEAST_AREA = 0.001
_MOST_AREA = 0.7
_LEAST_PITCHING_RAD = np.radians(1.2)
_LEAST_TRAVEL_M = 5
_LEAST_SHIFT = 0.004  # of the land from one keyframe to the next, as a fraction of the picture


def find_own_boat(
    keyframes: list[Keyframe], features: list[Features], ups: np.ndarray, travel_m: float
) -> np.ndarray:
    """[h, w] bool, reduced; all False if none of the boat is in view.

    `features` are the keyframes'; `ups` [N, 3] are the verticals that their horizons show.
    """
    if len(keyframes) < _LEAST_KEYFRAMES:
        raise UndeterminedError("there are too few frames: record for half a minute or more")
    pictures = [cv2.GaussianBlur(reduced(k.rgb, _SIDE), (5, 5), 0.8) for k in keyframes]
    surfaces = np.stack([reduced(k.surfaces, _SIDE, cv2.INTER_NEAREST_EXACT) for k in keyframes])
    is_water = np.mean(surfaces == Surface.WATER, axis=0) > 0.5
    solid_share = np.mean(np.isin(surfaces, (Surface.LAND, Surface.THING)), axis=0)
    if is_water.mean() < 0.05:
        raise UndeterminedError("the model finds hardly any water: record in daylight, under way")

    is_edge = _fixed_edges(pictures)
    change = _change_against_water(pictures, is_water)
    is_in_front = _in_front_of(is_water, quarter_turns(surfaces[len(surfaces) // 2]))
    # Unless the picture pitches, a shore and the horizon stay put too.
    is_pitching = len(ups) > len(keyframes) / 2 and _range_of(ups[:, 2]) > _LEAST_PITCHING_RAD
    allowed = np.ones_like(is_water) if is_pitching else is_in_front
    is_still = _still_cells(is_edge, change, solid_share, is_water)
    is_solid = (solid_share > 0.5) | (is_water & (change < _STILL_CHANGE))
    mask = _bounded_parts((is_still | is_edge) & allowed, is_edge, is_solid)

    is_turning = _land_moves(features, mask) or _range_of(ups[:, 0]) > _LEAST_PITCHING_RAD
    if is_pitching or is_turning:
        # The light on a deck changes, and its outline may have gaps: the model bridges both.
        mask |= _bounded_parts((solid_share > _LEAST_PRESENCE) & allowed, is_edge, is_solid)
    elif travel_m < _LEAST_TRAVEL_M or (mask.any() and np.median(change[mask]) > 0.7):
        raise UndeterminedError(
            "the surroundings hardly move, so a pier would pass for the boat: record under way, "
            "with some turns"
        )
    if mask.mean() > _MOST_AREA:
        raise UndeterminedError("most of the picture never moves: check that it is not frozen")

    if not mask.any() and _touches_border((solid_share > 0.97) & is_in_front):
        raise UndeterminedError(
            "something stays in front of the water, but has no fixed outline: record in "
            "daylight and away from piers, or give own_boat_polygon"
        )
    return _grown(mask, 1)


def _range_of(values: np.ndarray) -> float:
    """Without the extremes: an outline need not be there in every frame, so most must differ."""
    return float(np.ptp(np.percentile(values, (15, 85)))) if len(values) else 0.0


def _grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1, 2 * pixels + 1))
    return cv2.dilate(mask.astype(np.uint8), disc).view(bool)


def _slopes(rgb: np.ndarray) -> np.ndarray:
    """[h, w, 6], of a length that is in grey levels a pixel."""
    scale = 1 / (8 * np.sqrt(3))
    across = cv2.Sobel(rgb, cv2.CV_32F, 1, 0, scale=scale)
    down = cv2.Sobel(rgb, cv2.CV_32F, 0, 1, scale=scale)
    return np.dstack([across, down])


def _fixed_edges(pictures: list[np.ndarray]) -> np.ndarray:
    usual = _slopes(np.stack(pictures).mean(0).astype(np.float32))
    strength = np.linalg.norm(usual, axis=2)
    least = np.maximum(_LEAST_SLOPE, strength / 4) * strength
    presence = np.mean([np.einsum("yxc,yxc->yx", _slopes(p), usual) > least for p in pictures], 0)
    # The soft flank of a cloud or of the sun's glitter stays in place through a little rocking.
    is_sharp = strength > _LEAST_SHARPNESS * cv2.blur(strength, (21, 21))
    return (presence >= _LEAST_PRESENCE) & is_sharp


def _change_against_water(pictures: list[np.ndarray], is_water: np.ndarray) -> np.ndarray:
    """[h, w]: how much each pixel's brightness varies, where the calmer water has 1."""
    grey = np.stack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures])
    deviation = grey.std(0, dtype=np.float32) + 0.2
    return deviation / np.percentile(deviation[is_water], 35)


def _in_front_of(is_water: np.ndarray, turns: int) -> np.ndarray:
    """What lies well below the water's far edge."""
    upright = np.rot90(is_water, turns).astype(np.uint8, order="C")
    # The closing carries that edge across a mast.
    water = cv2.morphologyEx(upright, cv2.MORPH_CLOSE, np.ones((1, 41), np.uint8))
    return np.rot90(np.cumsum(water, axis=0) > 6, -turns)


def _still_cells(
    is_edge: np.ndarray, change: np.ndarray, solid_share: np.ndarray, is_water: np.ndarray
) -> np.ndarray:
    """The areas between fixed edges in which little changes. Water behind a railing does."""
    cells, count = ndimage.label(~_grown(is_edge, 1))
    is_still = np.zeros(count + 1, bool)
    for cell, window in enumerate(ndimage.find_objects(cells), 1):
        inside = cells[window] == cell
        most_change = np.percentile(change[window][inside], 90)
        if solid_share[window][inside].mean() > 0.5:
            is_still[cell] = most_change < 0.8
        elif np.mean(is_water[window][inside] | (solid_share[window][inside] > 0.5)) > 0.9:
            is_still[cell] = most_change < _STILL_CHANGE
    return _grown(is_still[cells], 2)


def _touches_border(mask: np.ndarray) -> bool:
    return bool(np.count_nonzero(mask) - np.count_nonzero(mask[2:-2, 2:-2]) > 4)


def _bounded_parts(candidates: np.ndarray, is_edge: np.ndarray, is_solid: np.ndarray) -> np.ndarray:
    parts, _ = ndimage.label(candidates, np.ones((3, 3)))
    is_near_edge = _grown(is_edge, 3)
    mask = np.zeros_like(candidates)
    areas = np.bincount(parts.ravel())[1:]
    for number in 1 + np.flatnonzero(areas >= _LEAST_AREA * parts.size):
        part = parts == number
        outline = _grown(part, 1) & ~part
        is_bounded = outline.any() and is_near_edge[outline].mean() >= _LEAST_FIXED_OUTLINE
        if is_bounded and _touches_border(part) and is_solid[part].mean() > 0.25:
            mask |= part
    return mask


def _land_moves(features: list[Features], own_boat: np.ndarray) -> bool:
    """Clouds do not count, as they drift past a moored boat too."""
    land = [f.where(f.is_land & ~values_at(own_boat, f.fractions_xy)) for f in features]
    moving = 0
    for first, second in pairwise(land):
        shifts = first.among(second).fractions_xy - second.among(first).fractions_xy
        if len(shifts) >= 6 and np.median(np.linalg.norm(shifts, axis=1)) > _LEAST_SHIFT:
            moving += 1
    return moving > len(features) / 2
