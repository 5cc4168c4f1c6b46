"""Finds rows that are wrapped round: lost bytes move them sideways, out at one edge and in again.

Such rows are good pictures of water at the wrong bearing, and on calm water they leave no seam.
But their two ends were neighbours, so the picture's right edge runs on into its left one.
"""

import cv2
import numpy as np

_WINDOW = 0.1  # of the picture's height
_LEAST_WINDOW_ROWS = 36
_LEAST_LIKENESS = 0.5  # of the two edges' detail, beyond what other columns share with them
_INSET = 0.02  # of the width: two columns that mirror each other as the edges do
_NOISE = 0.05  # the power of detail that is only rounding
# The step from edge to edge, against that to the next column, and in grey levels.
_JOINED = (1.5, 0.5)
_APART = (3, 3)
_SLIGHT_SHIFT = 0.19  # of the width: a still picture is often rolled by less, to play as a video
_LEAST_SEAM = 0.5  # the logarithm of a column's steps, against those beside it


def is_wrapped(rgb: np.ndarray) -> bool:
    """Of an [H, W, 3] uint8 picture."""
    height, width = rgb.shape[:2]
    if min(height, width) < 2 * _LEAST_WINDOW_ROWS:
        return False
    rows = max(_LEAST_WINDOW_ROWS, round(_WINDOW * height))
    inset = round(_INSET * width)
    columns = rgb.take([1, 0, -1, -2, width // 3, 2 * width // 3, inset, -1 - inset], axis=1)
    steps = cv2.cvtColor(cv2.absdiff(columns[:, :3], columns[:, 1:4]), cv2.COLOR_RGB2GRAY)
    left_step, edge_step, right_step = _window_means(steps, rows)
    usual_step = (left_step + right_step) / 2

    likeness = _edge_likeness(cv2.cvtColor(columns, cv2.COLOR_RGB2GRAY), rows)
    is_joined = edge_step < _JOINED[0] * usual_step + _JOINED[1]
    if not (is_joined & (likeness > _LEAST_LIKENESS)).any():
        return False
    is_only_in_part = (edge_step > _APART[0] * usual_step + _APART[1]).any()
    return bool(is_only_in_part or not _is_shifted_slightly(rgb))


def _edge_likeness(grey: np.ndarray, rows: int) -> np.ndarray:
    """Level bands, such as a far shore or a swell, make all columns alike, and do not count.

    Nor does a clear sky, whose shading is the same on both sides.
    """
    slopes = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    detail = slopes / (np.abs(slopes) + 2)  # so that one strong edge decides nothing
    powers = _window_means(detail**2, rows) + _NOISE
    firsts = [1, 1, 2, 6]
    seconds = [2, 4, 5, 7]
    products = _window_means(detail[:, firsts] * detail[:, seconds], rows)
    edges, *others, mirrored = products / np.sqrt(powers[firsts] * powers[seconds])
    return edges - np.maximum(np.mean(others, axis=0), mirrored).clip(0)


def _window_means(values: np.ndarray, rows: int) -> np.ndarray:
    """[columns, windows], for every run of `rows` in `values` [H, columns]."""
    sums = np.cumsum(np.ascontiguousarray(values.T), axis=1, dtype=np.float32)
    return (sums[:, rows:] - sums[:, :-rows]) / rows


def _is_shifted_slightly(rgb: np.ndarray) -> bool:
    """Whether the picture's true edges meet in an upright line, close to one of its sides."""
    grey = cv2.cvtColor(np.ascontiguousarray(rgb[:: len(rgb) // 64]), cv2.COLOR_RGB2GRAY)
    steps = np.log1p(cv2.absdiff(grey[:, 1:], grey[:, :-1]), dtype=np.float32).mean(0)[None]
    strengths = steps - cv2.blur(steps, (7, 1))
    place = strengths.argmax() / rgb.shape[1]
    return bool(strengths.max() > _LEAST_SEAM and min(place, 1 - place) < _SLIGHT_SHIFT)
