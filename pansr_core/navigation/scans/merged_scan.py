"""Several cameras' scans as one, seen from the water below the base frame."""

from collections.abc import Sequence

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import (
    BEAMS,
    Scan,
    beam_bearings,
    beam_of,
    finished_scan,
)
from pansr_core.navigation.scans.placement import (
    Placement,
    beam_ends,
    end_beams_at,
    motion_between,
)

_STEPS = 32  # at which each merged beam is looked at


def merge_scans(navigations: Sequence[Navigation]) -> tuple[Scan, Pose]:
    """The scan, and its level frame in the base frame, at the time of the last navigation.

    Each must have a scan. What any camera reports ends a beam, and so does the shadow behind it,
    unless another camera sees that water.
    """
    scans = [navigation.scan for navigation in navigations if navigation.scan]
    range_min = scans[-1].range_min
    reaches_m = [s.range_max - _view(n).aside_m for s, n in zip(scans, navigations, strict=True)]
    range_max = float(max(np.floor(min(reaches_m)), np.floor(range_min) + 1))
    steps_m = np.geomspace(max(range_min, 0.5), range_max, _STEPS)
    cells_m = steps_m[:, None] * np.exp(1j * beam_bearings())
    beams = np.full(BEAMS, np.inf, np.float32)
    is_free = np.zeros(cells_m.shape, bool)
    is_hidden = np.zeros(cells_m.shape, bool)
    base = base_state(navigations[-1])
    for scan, navigation in zip(scans, navigations, strict=True):
        at_its_mount = Placement(complex(*_view(navigation).below_camera_m))
        placement = motion_between(navigation.ego, base) or at_its_mount
        places_m, radii_m = beam_ends(scan)
        end_beams_at(beams, placement.to_parent(places_m), radii_m)
        seen_m = placement.from_parent(cells_m)
        own_beams = beam_of(np.angle(seen_m)) % BEAMS
        distances_m = np.abs(seen_m)
        is_free |= distances_m < seen_ranges_m(navigation)[own_beams]
        is_hidden |= distances_m >= scan.ranges[own_beams]

    # The step before the first unknown one, unless the beam ends between the two anyway.
    is_unknown = is_hidden & ~is_free
    first = is_unknown.argmax(0)
    is_shadowed = is_unknown.any(0) & (steps_m[first] < beams)
    beams[is_shadowed] = steps_m[np.maximum(first[is_shadowed] - 1, 0)]
    in_view = np.asarray(is_free[steps_m >= range_max / 4].all(0))  # as for one camera
    level = _view(navigations[-1])
    below_base = level.level_in_base.then(Pose(np.eye(3), -np.append(level.below_camera_m, 0)))
    return finished_scan(beams, in_view, range_min, range_max), below_base


def seen_ranges_m(navigation: Navigation) -> np.ndarray:
    """[BEAMS]: its scan, but NaN where only a range sensor ends a beam, which shows no water."""
    assert navigation.scan
    if navigation.is_unseen is None:
        return navigation.scan.ranges
    return np.where(navigation.is_unseen, np.nan, navigation.scan.ranges)


def base_state(navigation: Navigation) -> EgoState:
    """Of the water below the base frame, where `navigation.ego` is of that below its camera."""
    ego = navigation.ego
    offset_m = ego.rotation @ _view(navigation).below_camera_m
    return ego._replace(position_m=ego.position_m - offset_m)


def _view(navigation: Navigation) -> CameraPose:
    assert navigation.geometry
    return navigation.geometry.view
