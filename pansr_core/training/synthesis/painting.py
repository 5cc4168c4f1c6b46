"""Small drawing steps that the other modules share. Colours are RGB, from 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator


def smooth_noise(shape: tuple[int, ...], cells: tuple[int, int], random: Generator) -> np.ndarray:
    """[height, width] float32 of about unit spread, with `cells` (down, across) random values."""
    coarse = random.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def to_bytes(rgb: np.ndarray) -> np.ndarray:
    return (rgb + 0.5).clip(0, 255).astype(np.uint8)


def blend(below: np.ndarray, above: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Two [H, W, 3] uint8 pictures; `alpha` [H, W] is the share of `above`."""
    alpha = alpha.astype(np.float32).clip(0, 1)
    return cv2.blendLinear(above, below, alpha, 1 - alpha)


def filled(shape: tuple[int, ...], colour: np.ndarray) -> np.ndarray:
    """[height, width, 3] uint8 of one colour."""
    return cv2.repeat(to_bytes(colour).reshape(1, 1, 3), shape[0], shape[1])


def lowest_rows(mask: np.ndarray) -> np.ndarray:
    """[W]: each column's lowest true row of `mask` [H, W]; -1 where it has none."""
    return np.where(mask.any(0), len(mask) - 1 - mask[::-1].argmax(0), -1)


def far_edge_row(is_water: np.ndarray) -> int:
    """The row at which the water mostly begins; the picture's height if there is none."""
    has_water = is_water.any(0)
    if not has_water.any():
        return len(is_water)
    return int(np.median(is_water.argmax(0)[has_water]))
