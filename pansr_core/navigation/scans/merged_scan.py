"""Several cameras' scans as one, seen from the water below the base frame."""

from collections.abc import Sequence

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import (
    BEAMS,
    Scan,
    beam_bearings,
    beam_of,
    finished_scan,
    shorten,
)

_STEPS = 32  # at which each merged beam is looked at


def merge_scans(navigations: Sequence[Navigation]) -> tuple[Scan, Pose]:
    """The scan, and its level frame in the base frame, at the time of the last navigation.

    Each must have a scan. What any camera reports ends a beam, and so does the shadow behind it,
    unless another camera sees that water.
    """
    scans = [navigation.scan for navigation in navigations if navigation.scan]
    range_min = scans[-1].range_min
    reaches = [s.range_max - _view(n).aside_m for s, n in zip(scans, navigations, strict=True)]
    range_max = float(max(np.floor(min(reaches)), np.floor(range_min) + 1))
    steps = np.geomspace(max(range_min, 0.5), range_max, _STEPS)
    cells = steps[:, None] * np.exp(1j * beam_bearings())  # places are x + iy
    beams = np.full(BEAMS, np.inf, np.float32)
    is_free, is_hidden = np.zeros((2, *cells.shape), bool)
    for scan, navigation in zip(scans, navigations, strict=True):
        place, turn = _placement(navigation, navigations[-1])
        blocked = np.isfinite(scan.ranges)
        ends = place + turn * scan.ranges[blocked] * np.exp(1j * scan.bearings[blocked])
        ranges = np.maximum(np.abs(ends), 0.1)
        widths = np.minimum(0.99 * np.pi / BEAMS * scan.ranges[blocked] / ranges, 1)
        shorten(beams, np.angle(ends), widths, ranges)
        seen = (cells - place) / turn
        limits = scan.ranges[beam_of(np.angle(seen)) % BEAMS]
        distances = np.abs(seen)
        is_free |= distances < limits
        is_hidden |= distances >= limits
    is_unknown = is_hidden & ~is_free
    # The step before the first unknown one, unless the beam ends between the two anyway.
    first = is_unknown.argmax(0)
    is_shadowed = is_unknown.any(0) & (steps[first] < beams)
    beams[is_shadowed] = steps[np.maximum(first[is_shadowed] - 1, 0)]
    in_view = is_free[steps >= range_max / 4].all(0)  # as for one camera
    level = _view(navigations[-1])
    below_base = level.level_in_base.then(Pose(np.eye(3), -np.append(level.below_camera_m, 0)))
    return finished_scan(beams, in_view, range_min, range_max), below_base


def _view(navigation: Navigation) -> CameraPose:
    assert navigation.geometry
    return navigation.geometry.view


def _placement(navigation: Navigation, newest: Navigation) -> tuple[complex, complex]:
    """Of a camera's level frame in the merged one, allowing for the boat's motion since."""
    then = navigation.ego
    now = newest.ego
    if then.frame != now.frame or (then.heading_rad is None) != (now.heading_rad is None):
        return complex(*_view(navigation).below_camera_m), 1
    moved = now.rotation.T @ (then.position_m - now.position_m) + _view(newest).below_camera_m
    return complex(*moved), np.exp(1j * ((then.heading_rad or 0) - (now.heading_rad or 0)))
