"""Which returns are something solid in the boat's way, and the nearest of those on each beam."""

from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.scans.free_water import BEAMS
from pansr_core.navigation.settings import NavigationSettings

NO_BEAM = BEAMS

_HEADROOM_M = 1.0  # above the highest sensor, where the clearance is not given
_TILT_DEVIATIONS = 1.5  # of the attitude, by which a far return's height is in doubt
_LEAST_DISTANCE_M = 0.1  # drivers write a missing return as zeros

# Returns are counted in cells of one beam and a ring, which is 15 cm deep at 4 m and 1 m at 55 m.
_RING_ORIGIN_M = 5.0
_RINGS_PER_E = 60
_LEAST_RETURNS = 3  # in three by three cells
# Spray is thrown only near the boat. It is sparse, and scattered in range where a surface is not.
_SPRAY_RANGE_M = 10.0
_LEAST_NEAR_RETURNS = 6
_SPRAY_RINGS = 15
_LEAST_COMPACT_SHARE = 0.7  # of the returns in that many rings
_DENSE_RETURNS = 24
_GROWTH = np.ones((5, 3), np.uint8)  # rings and beams
_GROWING_STEPS = 3


class LevelReturns(NamedTuple):
    """Those that may belong to an obstacle: not water, the own boat or overhead."""

    xyz_m: np.ndarray  # [3, N] float32 in the level frame
    ranges_m: np.ndarray  # along the water
    beams: np.ndarray  # the scan's beam of each; NO_BEAM for spray
    is_high: np.ndarray  # surely above the wake
    nearest_solid_m: np.ndarray  # [BEAMS]: +inf where there is none, which is not free water


def find_solids(
    level_xyz_m: np.ndarray,
    sensor_xyz_m: np.ndarray,
    mount: Pose,
    max_range_m: float,
    view: CameraPose,
    settings: NavigationSettings,
) -> LevelReturns:
    """Of the same returns [3, N] in the level frame and in the sensor's own."""
    (x_m, y_m, z_m) = level_xyz_m
    ranges_m = np.sqrt(x_m * x_m + y_m * y_m)
    tilt_error_m = ranges_m * np.float32(_TILT_DEVIATIONS * view.error_rad)
    highest_sensor_m = max(view.height_m, mount.position[2] - settings.water_z)
    clearance_m = settings.clearance_m or float(highest_sensor_m) + _HEADROOM_M
    is_kept = ranges_m < max_range_m
    is_kept &= z_m + tilt_error_m > settings.wake_height_m
    is_kept &= z_m - tilt_error_m < clearance_m

    on_board = np.flatnonzero(is_kept & (ranges_m < _own_boat_reach_m(mount, view, settings)))
    is_kept[on_board] = ~_is_own_boat(sensor_xyz_m.take(on_board, axis=1), mount, settings)

    kept = np.flatnonzero(is_kept)
    xyz_m = level_xyz_m.take(kept, axis=1)
    ranges_m = ranges_m[kept]
    is_high = xyz_m[2] - tilt_error_m[kept] > settings.wake_height_m
    beams = _beams_of(xyz_m)
    cells = _ring_of(ranges_m) * BEAMS + beams
    is_solid = _solid_cells(cells[is_high], int(_ring_of(np.array(max_range_m))) + 2)

    is_spray = (ranges_m < _SPRAY_RANGE_M) & ~is_solid.ravel()[cells]
    beams[is_spray] = NO_BEAM
    first_rings = is_solid.argmax(0)
    nearest_m = np.where(is_solid.any(0), _ring_start_m(first_rings), np.inf)
    return LevelReturns(xyz_m, ranges_m, beams, is_high, nearest_m)


def _own_boat_reach_m(mount: Pose, view: CameraPose, settings: NavigationSettings) -> float:
    """A range beyond which nothing is on board, however the boat has moved since the sweep."""
    box_m = np.abs(settings.own_boat_box_m).sum()
    return float(box_m + view.aside_m + np.linalg.norm(mount.position) + 3)


def _is_own_boat(sensor_xyz_m: np.ndarray, mount: Pose, settings: NavigationSettings) -> np.ndarray:
    (stern_m, bow_m, half_beam_m) = settings.own_boat_box_m
    to_base = mount.rotation[:2].astype(np.float32)
    (x_m, y_m) = to_base @ sensor_xyz_m + mount.position[:2, None].astype(np.float32)
    is_inside = (x_m > stern_m) & (x_m < bow_m) & (np.abs(y_m) < half_beam_m)
    return is_inside | (np.abs(sensor_xyz_m).max(0, initial=0) < _LEAST_DISTANCE_M)


def _beams_of(xyz_m: np.ndarray) -> np.ndarray:
    """As `beam_of`, wrapped round, in single precision."""
    places = np.arctan2(xyz_m[1], xyz_m[0]) * np.float32(BEAMS / (2 * np.pi))
    beams = (places + np.float32(BEAMS / 2 + 0.5)).astype(np.intp)
    beams[beams == BEAMS] = 0
    return beams


def _ring_of(ranges_m: np.ndarray) -> np.ndarray:
    return (_RINGS_PER_E * np.log(1 + ranges_m / _RING_ORIGIN_M)).astype(np.intp)


def _ring_start_m(rings: np.ndarray) -> np.ndarray:
    return _RING_ORIGIN_M * np.expm1(rings / _RINGS_PER_E)


def _solid_cells(cells: np.ndarray, rings: int) -> np.ndarray:
    """[rings, BEAMS] bool, from the flat cell of each return."""
    counts = np.zeros((rings, BEAMS), np.uint8)
    found = np.bincount(cells)
    counts.ravel()[: len(found)] = np.minimum(found, 255)
    nearby = _sums(counts, 3)
    is_solid = (counts > 0) & (nearby >= _LEAST_RETURNS)

    near = slice(int(_ring_of(np.array(_SPRAY_RANGE_M))) + 1)
    along_beam = _sums(counts[: near.stop + _SPRAY_RINGS], _SPRAY_RINGS)[near]
    is_compact = nearby[near] >= np.float32(_LEAST_COMPACT_SHARE) * along_beam
    is_compact &= nearby[near] >= _LEAST_NEAR_RETURNS
    is_solid[near] &= is_compact | (nearby[near] >= _DENSE_RETURNS)

    # The tip of a bow gives as few returns as spray does, but joins on to the hull.
    is_occupied = (counts > 0).view(np.uint8)
    solids = is_solid.view(np.uint8)
    for _ in range(_GROWING_STEPS):
        solids = np.minimum(cv2.dilate(solids, _GROWTH), is_occupied)
    return solids.view(bool)


def _sums(counts: np.ndarray, rings: int) -> np.ndarray:
    """Over three beams, round the circle, and that many rings."""
    padded = cv2.copyMakeBorder(counts, 0, 0, 1, 1, cv2.BORDER_WRAP)
    sums = cv2.boxFilter(
        padded, cv2.CV_16U, (3, rings), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    return sums[:, 1:-1]
