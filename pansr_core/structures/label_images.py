"""Quick operations on label images: table look-up, runs and bounding boxes."""

import cv2
import numpy as np


def look_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`table[indices]`, through OpenCV where the indices fit a byte: that is much faster."""
    if len(table) > 256:
        return table.take(indices)
    full_table = np.pad(table, (0, 256 - len(table)))
    return cv2.LUT(indices.astype(np.uint8, copy=False), full_table)


def runs(is_change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and lengths of a flat image's runs, which are far fewer than its pixels.

    `is_change[k]` says whether pixel k + 1 starts one.
    """
    starts = np.append(0, np.flatnonzero(is_change) + 1)
    return starts, np.diff(starts, append=len(is_change) + 1)


def bounding_corners(indices: np.ndarray, count: int) -> np.ndarray:
    """[count, (left, top, right, bottom)] of the labels 1 to count; zeros for an absent one."""
    flat = indices.ravel()
    width = indices.shape[1]
    is_change = flat[1:] != flat[:-1]
    is_change[width - 1 :: width] = True
    starts, lengths = runs(is_change)
    rows, columns = np.divmod(starts, width)
    labels = flat[starts]

    def extreme(function: np.ufunc, values: np.ndarray, initial: int) -> np.ndarray:
        by_label = np.full(count + 1, initial)
        function.at(by_label, labels, values)
        return by_label

    left = extreme(np.minimum, columns, len(flat))
    top = extreme(np.minimum, rows, len(flat))
    right = extreme(np.maximum, columns + lengths, 0)
    bottom = extreme(np.maximum, rows + 1, 0)
    corners = np.column_stack([left, top, right, bottom])
    corners[bottom == 0] = 0
    return corners[1:]
