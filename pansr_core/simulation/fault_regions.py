"""Where a fault lies in a picture.

Each function takes the picture's (height, width), a random generator and a pixel (x, y) that the
fault must hide. It returns the fault's opacity, [H, W] float32 from 0 to 1.
"""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.simulation.chance import log_uniform

Size = tuple[int, int]
Pixel = tuple[float, float]


def everywhere(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    return np.ones(size, np.float32)


def side(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    """All on one side of a straight line."""
    depth = random.uniform(0.04, 0.3) * size[1]
    return _filled(size, random, [_rectangle(at_xy, _angle(random), depth, 9 * size[1], size)])


def strip(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    """From one edge of the picture to another, as tape or a rope is."""
    before, behind = random.uniform(0.025, 0.12, 2) * size[1]
    return _filled(size, random, [_rectangle(at_xy, _angle(random), before, behind, size)])


def box(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    reach = log_uniform(random, 0.025, 0.25) * size[1]
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return _filled(size, random, [at_xy + corners * reach * random.uniform(0.6, 1.3, 2)])


def blob(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    radius = log_uniform(random, 0.045, 0.35) * size[1]
    return _filled(size, random, [_blob(random, at_xy, radius)])


def halo(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    """Opaque in the middle, and without any edge."""
    radii = log_uniform(random, 0.05, 0.25) * size[1] * random.uniform(0.7, 1.3, 2)
    across = np.exp(-(((np.arange(size[1]) - at_xy[0]) / radii[0]) ** 2))
    down = np.exp(-(((np.arange(size[0]) - at_xy[1]) / radii[1]) ** 2))
    peak = random.uniform(1.1, 2)
    return np.minimum(np.outer(peak * down, across), 1).astype(np.float32)


def spots(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    centres = [at_xy, *random.uniform(0, size[::-1], (random.integers(3, 14), 2))]
    outlines = [_blob(random, centre, random.uniform(0.03, 0.09) * size[1]) for centre in centres]
    return _filled(size, random, outlines)


def band(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    """Whole rows, as a lost packet spoils."""
    above, below = random.uniform(0.04, 0.2, 2) * size[0]
    opacity = np.zeros(size, np.float32)
    opacity[max(0, round(at_xy[1] - above)) : round(at_xy[1] + below)] = 1
    return opacity


def tail(size: Size, random: Generator, at_xy: Pixel) -> np.ndarray:
    """All from one block of 16 pixels on, as a stream that is cut short spoils."""
    top = max(0, round(at_xy[1] - random.uniform(0.04, 0.3) * size[0])) // 16 * 16
    opacity = np.zeros(size, np.float32)
    opacity[top:] = 1
    if random.random() < 0.5:
        opacity[top : top + 16, : random.integers(size[1]) // 16 * 16] = 0
    return opacity


def _angle(random: Generator) -> float:
    if random.random() < 0.6:
        return int(random.integers(4)) * np.pi / 2
    return random.uniform(0, 2 * np.pi)


def _rectangle(at_xy: Pixel, angle: float, before: float, behind: float, size: Size) -> np.ndarray:
    across = np.array([np.cos(angle), np.sin(angle)])
    along = np.array([-across[1], across[0]]) * 2 * max(size)
    near = at_xy - before * across
    far = at_xy + behind * across
    return np.array([near - along, near + along, far + along, far - along])


def _blob(random: Generator, centre_xy: Pixel | np.ndarray, radius: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radii = np.full(len(angles), radius)
    roughness = random.choice([0, 0.1, 0.2])
    for lobes in (2, 3, 5):
        radii *= 1 + roughness * random.random() * np.sin(lobes * angles + random.uniform(0, 7))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    return centre_xy + radii[:, None] * directions * random.uniform(0.7, 1.3, 2)


def _filled(size: Size, random: Generator, outlines: list[np.ndarray]) -> np.ndarray:
    """With an edge that is sharp, or out of focus by up to half of the shape's own size."""
    opacity: np.ndarray = np.zeros(size, np.float32)
    for outline in outlines:
        cv2.fillPoly(opacity, [outline.round().astype(np.int32)], (1,))
    if random.random() < 0.35:
        return opacity
    extent = min(float(np.ptp(outlines[0], axis=0).min()), 0.3 * size[1])
    feather = 1 + 2 * round(random.uniform(0.02, 0.22) * extent)
    for _ in range(2):
        opacity = cv2.blur(opacity, (feather, feather))
    return opacity.clip(0, 1)
