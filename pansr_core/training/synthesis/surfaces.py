"""What an occluder is made of: concrete, sheet piling, painted steel or a piece of a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.simulation.chance import log_uniform
from pansr_core.training.synthesis.buoys import random_paint
from pansr_core.training.synthesis.painting import smooth_noise, to_bytes


def random_surface(
    shape: tuple[int, ...],
    waterline_rows: np.ndarray,
    dry_pictures: list[np.ndarray],
    random: Generator,
) -> np.ndarray:
    """[height, width, 3] uint8. Joints and the tide mark follow `waterline_rows` [width]."""
    height, width = shape
    above_water_px = (waterline_rows - np.arange(height)[:, None]).astype(np.float32)
    if dry_pictures and random.random() < 0.45:
        colour = _piece(dry_pictures[random.integers(len(dry_pictures))], shape, random)
        shading = np.ones(shape, np.float32)
    else:
        colour = _plain_colour(random)
        shading = _weathering(shape, random) * _joints(above_water_px, random)
    if random.random() < 0.6:
        tide_px = height * random.uniform(0.01, 0.12)
        ragged_px = 0.15 * tide_px * smooth_noise((1, width), (1, 24), random)
        shading[above_water_px < tide_px + ragged_px] *= random.uniform(0.3, 0.8)
    return to_bytes(shading[..., None] * colour)


def _piece(picture: np.ndarray, shape: tuple[int, ...], random: Generator) -> np.ndarray:
    extent = np.array(picture.shape[:2])
    size = np.ceil(extent * random.uniform(0.3, 1)).astype(int)
    top, left = random.integers(extent - size + 1)
    piece = picture[top : top + size[0], left : left + size[1]]
    return cv2.resize(piece, (shape[1], shape[0]))


def _plain_colour(random: Generator) -> np.ndarray:
    if random.random() < 0.2:
        return random_paint(random).astype(np.float32)
    warmth = random.uniform(-0.04, 0.2)  # from grey concrete to timber and rust
    return random.uniform(45, 215) * np.array([1 + warmth, 1, 1 - 1.3 * warmth], np.float32)


def _weathering(shape: tuple[int, ...], random: Generator) -> np.ndarray:
    """Uneven light, stains, streaks that run down, and grain. None of it lies flat like ripples."""
    height, width = shape
    shading = 1 + random.uniform(0.03, 0.15) * smooth_noise(shape, (2, 3), random)
    for cells in ((10, 12), (3, width // 6), (height // 2, width // 2)):
        shading += log_uniform(random, 0.01, 0.1) * smooth_noise(shape, cells, random)
    return shading


def _joints(above_water_px: np.ndarray, random: Generator) -> np.ndarray:
    """Darker between slabs, planks or courses of stone, or in the folds of sheet piling."""
    shading = np.ones_like(above_water_px)
    columns = np.arange(shading.shape[1], dtype=np.float32)[None]
    darkness = random.uniform(0.45, 0.9)
    if random.random() < 0.35:
        courses, within_px = np.divmod(above_water_px, log_uniform(random, 8, 70))
        shading[within_px < random.uniform(1, 2.5)] = darkness
        columns = (columns + courses * random.uniform(0, 30)).astype(np.float32)
    if random.random() < 0.55:
        spacing_px = log_uniform(random, 8, 140)
        joint_px = spacing_px / 2 if random.random() < 0.25 else random.uniform(1, 3)
        shading *= np.where(columns % spacing_px < joint_px, darkness, 1)
    return shading
