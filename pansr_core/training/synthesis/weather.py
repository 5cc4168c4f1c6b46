"""Other light, air and water. Each takes `rgb` [H, W, 3] uint8 and `is_water` [H, W] bool."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.simulation.chance import log_uniform
from pansr_core.training.synthesis.painting import (
    blend,
    far_edge_row,
    filled,
    smooth_noise,
    to_bytes,
)
from pansr_core.training.synthesis.reflections import reflect

_WATER_COLOURS = ((140, 115, 80), (100, 95, 60), (75, 110, 80), (60, 140, 140), (125, 130, 130))
_LAMP_COLOURS = ((255, 175, 80), (255, 225, 170), (225, 240, 255), (255, 60, 50), (70, 255, 140))
_LAMP_SHARES = (0.35, 0.25, 0.26, 0.07, 0.07)


def other_water(rgb: np.ndarray, is_water: np.ndarray, random: Generator) -> np.ndarray:
    """Muddy or green, calmer, or mirroring its bank."""
    if not is_water.any():
        return rgb
    alpha = cv2.blur(is_water.astype(np.float32), (3, 3)) * is_water
    if random.random() < 0.6:
        colour = random.choice(_WATER_COLOURS) * random.uniform(0.6, 1.3)
        change = (colour - cv2.mean(rgb, is_water.view(np.uint8))[:3]) * random.uniform(0.4, 1)
        rgb = blend(rgb, cv2.transform(rgb, np.column_stack([np.eye(3), change])), alpha)
    if random.random() < 0.4:
        # Averaged over water alone, so that the bank's colours do not run into it.
        window = (int(random.integers(5, 25)), int(random.integers(3, 9)))
        sums = cv2.blur(rgb * alpha[..., None], window)
        calm = to_bytes(sums / (cv2.blur(alpha, window)[..., None] + 1e-4))
        rgb = blend(rgb, calm, alpha * random.uniform(0.5, 0.95))
    first_rows = is_water.argmax(0)
    # Only a fairly level bank has so simple a mirror image.
    if random.random() < 0.5 and first_rows.min() > 0 and np.ptp(first_rows) < len(rgb) / 4:
        rgb = reflect(rgb, ~is_water, first_rows - 1, is_water, random)
    return rgb


def haze(rgb: np.ndarray, is_water: np.ndarray, random: Generator) -> np.ndarray:
    """Thickest at and above the water's far edge."""
    height = len(rgb)
    below_edge = (np.arange(height)[:, None] - far_edge_row(is_water)).clip(0) / height
    distance = 1 / (1 + below_edge * random.uniform(1, 8))
    patches = 1 + 0.15 * smooth_noise(rgb.shape, (3, 4), random)
    alpha = 1 - np.exp(-random.uniform(0.4, 1.7) * distance * patches)
    colour = random.uniform(130, 230) + random.normal(0, 5, 3)
    return blend(rgb, filled(rgb.shape, colour), alpha)


def night(rgb: np.ndarray, is_water: np.ndarray, random: Generator) -> np.ndarray:
    """Dark and grainy, with lamps ashore whose light lies on the water in streaks."""
    height, width = is_water.shape
    edge_row = far_edge_row(is_water)
    levels = np.linspace(0, 1, 256)[:, None] ** random.uniform(0.8, 1.6)
    warmth = random.uniform(-0.25, 0.3)
    gains = 255 * log_uniform(random, 0.18, 0.6) * np.array([1 + warmth, 1, 1 - warmth])
    dark = cv2.LUT(rgb, to_bytes(levels * gains + random.uniform(0, 14))[None])
    if random.random() < 0.6:  # floodlit: what is bright by day, sky and water, is now the darkest
        is_sky_like = (rgb.min(2) > 150) | (rgb[..., 2] > rgb[..., 0].astype(int) + 30)
        is_sky_like[edge_row:] = False
        dimming = cv2.blur((is_sky_like | is_water).astype(np.float32), (3, 3))
        dark = blend(dark, dark // 4, dimming * random.uniform(0.4, 1))

    lamps = np.zeros_like(rgb)
    streaks = np.zeros_like(rgb)
    for _ in range(random.integers(25)):
        column = int(random.integers(width))
        row = int(edge_row - height * log_uniform(random, 0.01, 0.3))
        if row < 0 or is_water[row, column]:
            continue
        colour = (random.choice(_LAMP_COLOURS, p=_LAMP_SHARES) * random.uniform(0.5, 1)).tolist()
        radius = int(log_uniform(random, 1, 5))
        cv2.circle(lamps, (column, row), radius, colour, -1)
        end_row = edge_row + int(height * random.uniform(0.05, 0.6))
        cv2.line(streaks, (column, row), (column, end_row), colour, 2 * radius)
    ripples = 0.45 + 0.35 * smooth_noise(rgb.shape, (height // 2, width // 10), random)
    streaks = blend(np.zeros_like(rgb), cv2.blur(streaks, (7, 31)), ripples * is_water)
    glow = cv2.blur(cv2.blur(lamps, (15, 15)), (15, 15))
    lights = cv2.add(cv2.addWeighted(cv2.blur(lamps, (2, 2)), 1, glow, 3, 0), streaks)
    grain = random.uniform(0.5, 5) * smooth_noise(rgb.shape, (height // 2, width // 2), random)
    return to_bytes(cv2.add(dark, lights) + grain[..., None])


def glare(rgb: np.ndarray, is_water: np.ndarray, random: Generator) -> np.ndarray:
    """A low sun: a veil round it, and glitter on the water below."""
    height, width = is_water.shape
    across = np.linspace(0, 1, width, dtype=np.float32) - random.random()
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None] - random.uniform(-0.2, 0.3)
    veil = random.uniform(0.3, 0.9) * np.exp(-np.hypot(across, down) / random.uniform(0.15, 0.6))
    path = np.exp(-((across / random.uniform(0.04, 0.3)) ** 2))
    sparkle = smooth_noise(rgb.shape, (height // 2, width // int(random.integers(3, 9))), random)
    glitter = (sparkle + random.uniform(1, 2.5) * path - 1.5).clip(0, 1) * path * is_water
    colour = np.array([255, random.uniform(225, 255), random.uniform(190, 255)])
    return blend(rgb, filled(rgb.shape, colour), veil + glitter)


def rain(rgb: np.ndarray, is_water: np.ndarray, random: Generator) -> np.ndarray:
    """Falling streaks, and drops on the lens that blur what is behind them."""
    height, width = is_water.shape
    streaks = (smooth_noise(rgb.shape, (height // 14, width), random) - 1.2).clip(0, 1)
    rgb = blend(rgb, filled(rgb.shape, np.full(3, 210)), streaks * random.uniform(0, 0.4))
    drops = (2 * smooth_noise(rgb.shape, (7, 9), random) - 1.5).clip(0, 1)
    blur_px = int(random.integers(5, 15))
    return blend(rgb, cv2.blur(rgb, (blur_px, blur_px)), drops)


def poor_video(rgb: np.ndarray, is_water: np.ndarray, random: Generator) -> np.ndarray:
    """Shaken, and compressed hard."""
    shaken = cv2.blur(rgb, (int(random.choice([1, 3, 5])), int(random.choice([1, 3]))))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(15, 60))]
    _, compressed = cv2.imencode(".jpg", shaken, quality)
    return np.asarray(cv2.imdecode(compressed, cv2.IMREAD_COLOR))


# Under their names in a recipe, in the order in which light meets them.
EFFECTS = {"haze": haze, "night": night, "glare": glare, "rain": rain, "poor_video": poor_video}
