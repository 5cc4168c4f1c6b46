"""Which way is up, from where sky meets water. A shoreline is no horizon."""

import numpy as np

from pansr_core.navigation.geometry.outline import Outline

_LEAST_SPAN_RAD = np.radians(20)
_TOLERANCE_RAD = np.radians(0.2)
_MOST_TILT_RAD = np.radians(30)
_LEAST_INLIERS = 0.6
_TRIALS = 16


def up_from_horizon(
    outline: Outline, sky: int, water: int, pixel_rad: float, usual_up: np.ndarray
) -> np.ndarray | None:
    """A unit vector in the optical frame, or None where no long, straight horizon is seen."""
    is_horizon = (outline.labels == sky) & (outline.neighbours == water)
    rays = outline.rays[:, is_horizon].T.astype(float)
    if len(rays) < 2 * _TRIALS:
        return None
    rays = rays[np.argsort(rays[:, np.ptp(rays, axis=0).argmax()])]
    # The horizon's rays lie in one plane. Try distant pairs, then fit the best one's inliers.
    starts = np.linspace(0, len(rays) // 2 - 1, _TRIALS).astype(int)
    normals = np.cross(rays[starts], rays[starts + len(rays) // 2])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    fits = np.abs(normals @ rays.T) < _TOLERANCE_RAD + pixel_rad
    inliers = rays[fits[fits.sum(1).argmax()]]
    if len(inliers) < _LEAST_INLIERS * len(rays):
        return None
    # Judged by the middle four fifths, so that a few stray pixels do not count as length.
    first = inliers[len(inliers) // 10]
    last = inliers[-len(inliers) // 10]
    up = np.linalg.eigh(inliers.T @ inliers)[1][:, 0]
    up *= np.sign(up @ usual_up)
    if first @ last > np.cos(0.8 * _LEAST_SPAN_RAD) or up @ usual_up < np.cos(_MOST_TILT_RAD):
        return None
    up += inliers.mean(0) * pixel_rad / 2  # the sky's last pixels lie half a pixel above it
    return up / np.linalg.norm(up)
