"""Morphology on bool masks of cells."""

import cv2
import numpy as np


def grown(mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((rows, columns), np.uint8)).view(bool)


def opened(mask: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Without the parts that are smaller than `rows` by `columns`."""
    kernel = np.ones((rows, columns), np.uint8)
    cores = cv2.erode(mask.view(np.uint8), kernel, anchor=(0, 0), borderValue=(0,))
    return cv2.dilate(cores, kernel, anchor=(columns - 1, rows - 1)).view(bool)
