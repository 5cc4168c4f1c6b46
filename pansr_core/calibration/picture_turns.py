"""How the camera turned, by the features in its pictures."""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration.features import Features
from pansr_core.calibration.rays import rays_at, rotation_vectors
from pansr_core.navigation.geometry.lens import Lens

_SPAN_S = 0.75
_MOST_TURNS = 400
_LEAST_FEATURES = 6
_LEAST_SPREAD_RAD = np.radians(4)
_LEAST_SCATTER_RAD = np.radians(0.01)


class Turns(NamedTuple):
    """The turn from a frame to a later one, plus that to an earlier one.

    In this sum, the steady drift of near things past a moving boat cancels, and rocking remains.
    """

    stamps_s: np.ndarray  # [N, 3]: earlier, middle, later
    vectors: np.ndarray  # [N, 3]: rotation vectors in the middle frame's optical axes


def measure_turns(stamps_s: np.ndarray, features: list[Features], lens: Lens) -> Turns:
    """`stamps_s` [F] and `features` have one entry for each frame."""
    step = max(1, round(_SPAN_S / np.median(np.diff(stamps_s))))
    stride = 1 + len(stamps_s) // _MOST_TURNS
    stamps = []
    vectors = []
    for middle in range(step, len(stamps_s) - step, stride):
        frames = [middle - step, middle, middle + step]
        triple = [features[frame] for frame in frames]
        rays = np.stack([rays_at(lens, one.among(*triple).fractions_xy) for one in triple])
        vector = _turn(rays[:, np.isfinite(rays).all((0, 2))])
        if vector is not None:
            stamps.append(stamps_s[frames])
            vectors.append(vector)
    return Turns(np.reshape(stamps, (-1, 3)), np.reshape(vectors, (-1, 3)))


def _turn(rays: np.ndarray) -> np.ndarray | None:
    """From [3, N, 3]: the same features' rays in three frames."""
    if rays.shape[1] < _LEAST_FEATURES:
        return None
    earlier, middle, later = rays
    weights = np.ones(len(middle))
    for _ in range(5):
        back = _best_rotation(earlier, middle, weights)
        forth = _best_rotation(later, middle, weights)
        misfit = np.linalg.norm(earlier @ back.T + later @ forth.T - 2 * middle, axis=1)
        scatter = max(float(np.median(misfit)), _LEAST_SCATTER_RAD)
        weights = 1 / (1 + (misfit / (2 * scatter)) ** 2) ** 2
    centre = np.average(middle, axis=0, weights=weights)
    spread = np.sqrt(np.average(np.sum((middle - centre) ** 2, axis=1), weights=weights))
    if spread < _LEAST_SPREAD_RAD:
        return None  # one cluster does not show a turn about itself
    return rotation_vectors(back) + rotation_vectors(forth)


def _best_rotation(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Kabsch's solution. SciPy's is several times slower, and this runs thousands of times."""
    left, _, right = np.linalg.svd((target * weights[:, None]).T @ source)
    left[:, 2] *= np.linalg.det(left @ right)
    return left @ right
