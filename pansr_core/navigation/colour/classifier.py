"""The colour of each buoy in one picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.colour.hues import HUES_DEG, measure_hues, ramp
from pansr_core.navigation.colour.light import Light, measure_light
from pansr_core.navigation.colour.samples import Samples, sample_buoys
from pansr_core.structures.classes import names_a_buoy
from pansr_core.structures.segmentation import Obstacle

UNKNOWN = "unknown"
NAMES = (*HUES_DEG, "black", "white")
_RED = NAMES.index("red")
_GREEN = NAMES.index("green")

_LEAST_SCORE = 0.3
_LEAST_LATERAL_SCORE = 0.5  # for red and green, where a mistake costs most
_MOST_OPPOSITE = 0.25  # of the evidence for red that there may be for green, and the reverse


class Colours(NamedTuple):
    """One entry for each obstacle."""

    names: tuple[str, ...]  # one of NAMES, or unknown; empty for what is not a buoy
    confidences: np.ndarray  # from 0 to 1; 0 without a colour


def is_buoy(obstacle: Obstacle) -> bool:
    return names_a_buoy(obstacle.category.name)


def buoy_colours(rgb: np.ndarray, panoptic: np.ndarray, obstacles: Sequence[Obstacle]) -> Colours:
    """From one upright [H, W, 3] uint8 picture."""
    return decide(obstacles, colour_scores(rgb, panoptic, obstacles))


def colour_scores(
    rgb: np.ndarray,
    panoptic: np.ndarray,
    obstacles: Sequence[Obstacle],
    down_xy: tuple[float, float] = (0, 1),
) -> np.ndarray:
    """[N, 7]: the evidence for each of NAMES. A row sums to at most 1; it is 0 for no buoy."""
    scores = np.zeros((len(obstacles), len(NAMES)))
    chosen = [n for n, obstacle in enumerate(obstacles) if is_buoy(obstacle)]
    if not chosen:
        return scores
    light = measure_light(rgb)
    if light.is_monochrome:
        return scores  # red and green would both be called black
    samples = sample_buoys(rgb, panoptic, [obstacles[n] for n in chosen], down_xy)
    hues = measure_hues(samples, light)
    coloured = hues.coloured[:, None]
    greys = _black_and_white(samples, light)
    scores[chosen] = np.hstack([hues.shares * coloured, greys * (1 - coloured)])

    # One mask may cover a red buoy and a green one before it, which looks like its reflection.
    has_lateral = hues.shares[:, [_RED, _GREEN]] > _LEAST_SCORE
    covers_opposite = hues.areas[:, [_GREEN, _RED]] > _MOST_OPPOSITE
    scores[np.compress((has_lateral & covers_opposite).any(1), chosen)] = 0
    return scores


def decide(obstacles: Sequence[Obstacle], scores: np.ndarray) -> Colours:
    """Red and green mark opposite sides of a channel, so evidence for both gives neither."""
    best = scores.argmax(1)
    confidences = scores.max(1)
    lateral = scores[:, [_RED, _GREEN]]
    is_contested = lateral.min(1) > _MOST_OPPOSITE * confidences
    least = np.where((best == _RED) | (best == _GREEN), _LEAST_LATERAL_SCORE, _LEAST_SCORE)
    is_known = (confidences >= least) & ~is_contested
    names = []
    for n, obstacle in enumerate(obstacles):
        name = NAMES[best[n]] if is_known[n] else UNKNOWN
        names.append(name if is_buoy(obstacle) else "")
    return Colours(tuple(names), np.where(is_known, confidences.clip(0, 1), 0.0))


def is_opposite(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[N]: whether one says red and the other green."""
    is_lateral = scores[:, [_RED, _GREEN]] >= _LEAST_LATERAL_SCORE
    is_other_lateral = others[:, [_GREEN, _RED]] >= _LEAST_LATERAL_SCORE
    return np.asarray((is_lateral & is_other_lateral).any(1))


def _black_and_white(samples: Samples, light: Light) -> np.ndarray:
    """[N, 2], for a buoy without a hue. Grey, as of a buoy in haze, is neither."""
    brightness = samples.rgb.mean(0)
    of_white = brightness / max(light.white, 1)
    of_surroundings = brightness / np.maximum(samples.surroundings.mean(0), 1)[:, None]
    is_black = ramp(of_white, 0.45, 0.25) * ramp(of_surroundings, 0.9, 0.65)
    is_white = np.maximum(
        ramp(of_white, 0.7, 0.95) * ramp(of_surroundings, 0.85, 1.05),
        ramp(of_white, 0.35, 0.6) * ramp(of_surroundings, 1.1, 1.4),
    )
    return np.column_stack([(samples.weights * share).sum(1) for share in (is_black, is_white)])
