"""Directions. Points of a picture are fractions of its size here, so they fit any copy of it."""

import numpy as np
from scipy.spatial.transform import Rotation

from pansr_core.navigation.geometry.lens import Lens


def fractions_of(pixels_xy: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """[N, 2] from pixels [N, 2] of a picture whose array has this shape."""
    return (pixels_xy + 0.5) / (shape[1], shape[0])


def values_at(picture: np.ndarray, fractions_xy: np.ndarray) -> np.ndarray:
    """[N] from a picture [H, W]."""
    height, width = picture.shape
    pixels = (fractions_xy * (width, height)).astype(int)
    return picture[pixels[:, 1].clip(0, height - 1), pixels[:, 0].clip(0, width - 1)]


def rays_at(lens: Lens, fractions_xy: np.ndarray) -> np.ndarray:
    """[N, 3] unit rays in the optical frame; NaN where the lens has none."""
    size_xy = np.array(lens.size[::-1])
    pixels = np.clip(fractions_xy * size_xy - 0.5, 0, size_xy - 1)
    return unit(lens.rays(pixels[:, 0], pixels[:, 1]).T.astype(float))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def bearings_of(world_rays: np.ndarray) -> np.ndarray:
    return np.arctan2(world_rays[..., 1], world_rays[..., 0])


def depressions_of(world_rays: np.ndarray) -> np.ndarray:
    return np.arctan2(-world_rays[..., 2], np.hypot(world_rays[..., 0], world_rays[..., 1]))


def rpy_of(rotation: np.ndarray) -> np.ndarray:
    """[3] in radians: the inverse of `rotation_of`."""
    return Rotation.from_matrix(rotation).as_euler("xyz")


def rotation_vectors(rotations: np.ndarray) -> np.ndarray:
    """[..., 3] from small rotations [..., 3, 3]: the axis times the angle's sine. NaN stays NaN."""
    skew = (rotations - np.swapaxes(rotations, -1, -2)) / 2
    return np.stack([skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0]], axis=-1)
