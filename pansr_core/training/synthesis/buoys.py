"""Drawn buoys, and real objects repainted, in the colours of marks and competition courses."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.structures.labels import LabelledFrame, Labels, Segment
from pansr_core.training.synthesis.painting import smooth_noise, to_bytes

_PAINTS = {
    "red": (205, 35, 35),
    "green": (25, 140, 75),
    "dark green": (20, 75, 55),
    "yellow": (230, 205, 40),
    "orange": (240, 105, 30),
    "black": (28, 28, 32),
    "white": (230, 230, 225),
    "blue": (35, 80, 180),
}
_HEIGHT_PX = 64


def random_paint(random: Generator) -> np.ndarray:
    """(red, green, blue), sometimes faded by the sun."""
    paint = random.choice(list(_PAINTS.values())) + random.normal(0, 12, 3)
    faded = 0.35 * random.random() ** 2
    return (paint * (1 - faded) + 220 * faded).clip(5, 255)


def repaint(rgb: np.ndarray, mask: np.ndarray, random: Generator) -> np.ndarray:
    """Keeps the shading of the object under `mask` [H, W], and gives it another paint."""
    brightness = rgb.max(2).astype(np.float32) + 20
    shading = brightness / np.median(brightness[mask > 0])
    highlights = 120 * (shading - 1.15).clip(0, 1)
    return to_bytes(shading.clip(0, 1.3)[..., None] * random_paint(random) + highlights[..., None])


def draw_buoy(category_id: int, random: Generator) -> LabelledFrame:
    """A lit solid of revolution, cut off at its waterline, with a pixel of margin."""
    radii_px = _outline(random) * _HEIGHT_PX
    half_width = int(radii_px.max()) + 1
    across = np.arange(-half_width, half_width + 1) / np.maximum(radii_px, 0.5)[:, None]
    heights = np.linspace(0, 1, _HEIGHT_PX)[:, None]
    towards = np.sqrt((1 - across**2).clip(0, 1))
    # Seen from above, the waterline curves towards the camera.
    waterline = 1 - random.uniform(0, 0.35) * radii_px[-1] / _HEIGHT_PX * (1 - towards)
    mask = (np.abs(across) <= 1) & (heights <= waterline)

    upwards = np.broadcast_to(np.gradient(radii_px)[:, None], across.shape)
    normals = np.dstack([across, upwards, towards])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    sun = np.array([random.uniform(-1, 1), random.uniform(0.3, 1), random.uniform(-0.3, 1)])
    facing = (normals @ (sun / np.linalg.norm(sun))).clip(0, 1)
    ambient = random.uniform(0.35, 0.9)
    shading = ambient + (1.15 - ambient) * facing
    shading *= 1 + random.uniform(0, 0.1) * smooth_noise(mask.shape, (8, 6), random)
    shading *= 1 - random.uniform(0, 0.6) * heights ** random.uniform(3, 12)  # wet and fouled

    paint = np.tile(random_paint(random), (_HEIGHT_PX, 1, 1))
    if random.random() < 0.25:
        first_row = random.integers(_HEIGHT_PX * 3 // 4)
        paint[first_row : first_row + random.integers(4, 20)] = random_paint(random)
    gloss = random.uniform(0, 160) * facing ** random.uniform(8, 50)
    rgb = to_bytes(shading[..., None] * paint + gloss[..., None])

    rgb = cv2.copyMakeBorder(rgb, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    segment = Segment(id=0, category_id=category_id)
    return LabelledFrame(rgb, Labels(np.pad(mask, 1).astype(np.uint8), (segment,)))


def _outline(random: Generator) -> np.ndarray:
    """The radius at each row from the top, as a fraction of the height."""
    heights = np.linspace(0.01, 1, _HEIGHT_PX)
    shape = random.choice(["ball", "can", "cone", "pillar"], p=[0.55, 0.13, 0.08, 0.24])
    if shape == "ball":
        emerged = random.uniform(0.55, 0.95)  # of its diameter
        eye_height = random.uniform(0.05, 0.25) if random.random() < 0.5 else 0
        down = ((heights - eye_height) / (1 - eye_height)).clip(0, 1) * emerged
        radii = np.sqrt(down * (1 - down)) / emerged * (1 - eye_height)
        return np.maximum(radii * random.uniform(0.85, 1.2), random.uniform(0.05, 0.12))
    if shape == "can":
        return random.uniform(0.1, 0.5) * np.minimum(0.6 + 8 * heights, 1)
    if shape == "cone":
        return np.interp(heights, [0, 1], [random.uniform(0.03, 0.15), random.uniform(0.25, 0.55)])
    mast_radius = random.uniform(0.05, 0.13)
    float_radius = random.uniform(0.16, 0.35)
    shoulder = random.uniform(0.55, 0.82)
    radii = [0.8 * mast_radius, mast_radius * random.uniform(1, 1.4), float_radius]
    return np.interp(heights, [0, shoulder, shoulder + 0.1], radii)
