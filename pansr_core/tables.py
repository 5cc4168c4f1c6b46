"""Table look-up on label images."""

import cv2
import numpy as np


def look_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`table[indices]`, through OpenCV where the indices fit a byte: that is much faster."""
    if len(table) > 256:
        return table.take(indices)
    return cv2.LUT(indices.astype(np.uint8, copy=False), np.pad(table, (0, 256 - len(table))))
