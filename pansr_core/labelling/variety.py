"""Tells frames apart by their thumbnails, and picks ones that are unlike each other."""

import cv2
import numpy as np

_THUMBNAIL_SIZE = (24, 16)
# In grey levels. Twins differ little overall, and nowhere by as much as a buoy would make them.
_TWIN_RMS = 4
_TWIN_PEAK = 20
_BLANK_SPREAD = 1.5


def thumbnail(rgb: np.ndarray) -> np.ndarray:
    """Flat float32, less its mean, so that a change of exposure does not make a new scene."""
    small = cv2.resize(rgb, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    return (small - small.mean((0, 1))).ravel()


def is_blank(small: np.ndarray) -> bool:
    return bool(small.std() < _BLANK_SPREAD)


def distances(thumbnails: np.ndarray, small: np.ndarray) -> np.ndarray:
    """The RMS difference of each of `thumbnails` [..., D] from one, in grey levels."""
    differences = thumbnails - small
    return np.sqrt(np.einsum("...d,...d->...", differences, differences) / len(small))


def are_twins(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(distances(first, second) < _TWIN_RMS and abs(first - second).max() < _TWIN_PEAK)


def pick_varied(
    thumbnails: np.ndarray, count: int, weights: np.ndarray, enough_distance: float = 255
) -> list[int]:
    """Up to `count` of [N, D], best first, without twins.

    The next has the highest weight times its distance from those picked, up to `enough_distance`.
    """
    picked: list[int] = []
    nearest = np.full(len(thumbnails), enough_distance, np.float32)
    is_left = np.ones(len(thumbnails), bool)
    while len(picked) < count and is_left.any():
        best = int(np.argmax(np.where(is_left, weights * nearest, -1)))
        picked.append(best)
        apart = distances(thumbnails, thumbnails[best])
        nearest = np.minimum(nearest, apart)
        for place in np.flatnonzero(is_left & (apart < _TWIN_RMS)):
            is_left[place] = not are_twins(thumbnails[place], thumbnails[best])
    return picked
