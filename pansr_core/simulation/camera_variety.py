"""What differs between cameras that work, so that the picture checks learn to accept it."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.simulation.chance import log_uniform
from pansr_core.simulation.fault_effects import add_noise, as_jpeg

_DIMMEST = 90  # grey levels, of the brightest part of a picture that is still well exposed


def reframed(rgb: np.ndarray, mask: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """An [H, W, 3] picture and its [H, W] uint8 mask, zoomed and rolled alike."""
    if random.random() < 0.5:
        return rgb, mask
    height, width = mask.shape
    centre = (random.uniform(0.2, 0.8) * width, random.uniform(0.3, 0.9) * height)
    matrix = cv2.getRotationMatrix2D(centre, random.normal(0, 4), random.uniform(1, 1.4))
    size = (width, height)
    rgb = cv2.warpAffine(rgb, matrix, size, borderMode=cv2.BORDER_REFLECT)
    return rgb, cv2.warpAffine(mask, matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)


def murky(rgb: np.ndarray, water: np.ndarray, random: Generator) -> np.ndarray:
    """The steeper the view, the less water mirrors, and the more its own flat colour shows."""
    water_rows = np.flatnonzero(water.any(1))
    if not len(water_rows) or random.random() > 0.25:
        return rgb
    nearness = np.interp(np.arange(len(rgb)), (water_rows[0], len(rgb)), (0, 1))
    shares = random.uniform(0.45, 0.85) * nearness ** random.uniform(0.5, 1.2)
    opacity = shares.astype(np.float32)[:, None] * water
    silt = random.uniform(70, 150) * random.uniform((0.7, 0.95, 0.55), (1.05, 1.05, 1))
    body = np.tile(silt.astype(np.uint8), (*water.shape, 1))
    return cv2.blendLinear(body, rgb, opacity, 1 - opacity)


def in_other_light(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """Another exposure, tone curve, white balance and sharpness."""
    if random.random() < 0.25:
        return rgb
    brightest = max(float(np.percentile(rgb[::8, ::8, 1], 98)), 1)
    gain = max(log_uniform(random, 0.5, 1.3), min(_DIMMEST / brightest, 1))
    balance = random.normal(1, random.choice([0.02, 0.02, 0.1, 0.25]), 3).clip(0.3, None)
    curve = 255 * np.linspace(0, 1, 256) ** log_uniform(random, 0.75, 1.35)
    table = (curve[:, None] * gain * balance).clip(0, 255).round().astype(np.uint8)
    rgb = cv2.LUT(rgb, table[None])
    if random.random() < 0.06:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if random.random() < 0.45:
        sharpening = random.uniform(-1, 1.5)  # at -1, only the blurred picture is left
        rgb = cv2.addWeighted(rgb, 1 + sharpening, cv2.GaussianBlur(rgb, (3, 3), 0), -sharpening, 0)
    return rgb


def recorded(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """With a sensor's noise, a clock and compression, each by chance."""
    if random.random() < 0.45:
        rgb = add_noise(rgb, random, log_uniform(random, 0.7, 7))
    if random.random() < 0.04:
        rgb = with_clock(rgb, random.uniform(0, 1e4), random.choice([0.07, 0.97]))
    if random.random() < 0.45:
        rgb = as_jpeg(rgb, int(random.integers(45, 96)))
    return rgb


def with_clock(rgb: np.ndarray, time_s: float, baseline: float = 0.07) -> np.ndarray:
    """A copy with the time drawn on it, at `baseline` of its height."""
    height, width = rgb.shape[:2]
    corner = (width // 50, round(baseline * height))
    text = f"2025-06-01 {time_s:09.2f}"
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(rgb.copy(), text, corner, font, width / 900, (255,) * 3, 1 + width // 600)
