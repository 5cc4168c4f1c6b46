"""Where rays meet a scene's bodies and shores."""

import numpy as np
from scipy.spatial import ConvexHull

from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.simulation.scene import Body, Scene, Shore


def cast_rays(
    scene: Scene, origins_m: np.ndarray, directions: np.ndarray, times_s: np.ndarray
) -> np.ndarray:
    """[N] metres along unit rays [N, 3] in the world, each at its own time; +inf for no hit.

    The water is not hit, and hides nothing. A shore is a wall of its full height.
    """
    distances_m = np.full(len(directions), np.inf)
    for shore in scene.shores:
        distances_m = np.minimum(distances_m, _to_shore(shore, origins_m, directions))
    for body in scene.bodies:
        distances_m = np.minimum(distances_m, _to_body(body, origins_m, directions, times_s))
    return distances_m


def _to_shore(shore: Shore, origins_m: np.ndarray, directions: np.ndarray) -> np.ndarray:
    (along_x, along_y) = np.subtract(shore.end_m, shore.start_m)
    (to_x, to_y) = (shore.start_m - origins_m[:, :2]).T
    (x, y, z) = directions.T
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = x * along_y - y * along_x
        distances_m = (to_x * along_y - to_y * along_x) / crossing
        shares = (to_x * y - to_y * x) / crossing
        heights_m = origins_m[:, 2] + distances_m * z
    is_hit = (distances_m > 0) & (shares > 0) & (shares < 1)
    is_hit &= (heights_m > 0) & (heights_m < shore.height_m)
    return np.where(is_hit, distances_m, np.inf)


def _to_body(
    body: Body, origins_m: np.ndarray, directions: np.ndarray, times_s: np.ndarray
) -> np.ndarray:
    origins_m = origins_m - (*body.position_m, 0) - times_s[:, None] * (*body.velocity_mps, 0)
    radius_m = max(np.linalg.norm(part.corners_m, axis=1).max() for part in body.parts)
    closest_m = np.maximum(-np.einsum("ij,ij->i", origins_m, directions), 0)
    misses_m2 = np.einsum("ij,ij->i", origins_m, origins_m) - closest_m**2
    near = np.flatnonzero(misses_m2 < radius_m**2)

    turn = rotation_of(0, 0, body.heading_rad)
    near_origins_m = origins_m[near] @ turn
    near_directions = directions[near] @ turn
    distances_m = np.full(len(directions), np.inf)
    for part in body.parts:
        faces = np.unique(ConvexHull(part.corners_m).equations.round(6), axis=0)
        closing = faces[:, :3] @ near_directions.T
        outside_m = faces[:, :3] @ near_origins_m.T + faces[:, 3:]
        crossings_m = -outside_m / np.where(closing == 0, 1e-20, closing)
        enters_m = np.where(closing < 0, crossings_m, 0).max(0)
        leaves_m = np.where(closing >= 0, crossings_m, np.inf).min(0)
        hits_m = np.where((enters_m > 0) & (enters_m < leaves_m), enters_m, np.inf)
        distances_m[near] = np.minimum(distances_m[near], hits_m)
    return distances_m
