"""Reflections on water. They change the picture only: a reflection stays water."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.training.synthesis.painting import blend, smooth_noise


def reflect(
    rgb: np.ndarray,
    is_mirrored: np.ndarray,
    waterline_rows: np.ndarray,
    is_water: np.ndarray,
    random: Generator,
) -> np.ndarray:
    """Mirrors the `is_mirrored` pixels [H, W] of `rgb` about `waterline_rows` [W], with ripples."""
    height, width = is_water.shape
    rows = np.arange(height, dtype=np.float32)[:, None]
    columns = np.arange(width, dtype=np.float32)
    depth_px = rows - waterline_rows.astype(np.float32)
    ripple_cells = (max(2, int(height / random.uniform(1.5, 5))), max(2, width // 20))
    ripples = smooth_noise((height, width), ripple_cells, random)
    sway_px = ripples * np.minimum(0.5 + np.abs(depth_px) / 8, 4) * random.uniform(0.1, 1.2)
    source_columns = columns + sway_px
    source_rows = rows + 1 - depth_px * (1 + random.uniform(0.6, 1.1)) + sway_px

    def mirrored(image: np.ndarray) -> np.ndarray:
        return cv2.remap(
            image, source_columns, source_rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    strength = random.uniform(0.25, 0.85) * (1 + random.uniform(0, 0.35) * ripples)
    fading = np.exp(-np.abs(depth_px) / height * random.uniform(0, 2.5))
    alpha = mirrored(is_mirrored.astype(np.float32)) * strength * fading
    alpha = np.where(is_water & (depth_px > 0), alpha, 0)
    image = cv2.convertScaleAbs(mirrored(rgb), alpha=random.uniform(0.55, 0.95))
    return blend(rgb, cv2.blur(image, (1, 3)), alpha)
