"""Joins measured ranges with the camera's. They may shorten a beam, and never lengthen one."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.ranging.measured_ranges import MeasuredRanges
from pansr_core.navigation.ranging.measurements import (
    Measurements,
    Positions,
    camera_ranges,
    positions_at,
)
from pansr_core.navigation.scanner import CheckedScan
from pansr_core.navigation.scans.free_water import Scan, finished_scan, shorten

_SHAPE_SHARE = 0.1  # of its width, by which an obstacle's nearest point wanders as it turns


class FusedRanges(NamedTuple):
    """One entry for each obstacle."""

    positions: Positions
    sources: tuple[str, ...]  # camera, lidar or depth; empty without a range
    is_upper_bound: np.ndarray


class FusedScan(NamedTuple):
    scan: Scan | None
    is_doubt: np.ndarray | None  # [beams]: it ends at unknown water, not at an obstacle
    is_unseen: np.ndarray | None  # [beams]: it ends at a return outside the camera's view


def fuse_ranges(
    measurements: Measurements, view: CameraPose, measured: list[MeasuredRanges]
) -> FusedRanges:
    """Each range is the most exact one; from a sensor in dispute, the nearer one."""
    (ranges_m, variances_m2) = camera_ranges(measurements, view)
    sources = np.where(np.isfinite(ranges_m), "camera", "")
    is_upper_bound = measurements.is_upper_bound
    for sensor in measured:
        shape_errors_m = _SHAPE_SHARE * sensor.ranges_m * measurements.spans
        own_variances_m2 = sensor.errors_m**2 + shape_errors_m**2
        if sensor.is_disputed:
            is_better = sensor.ranges_m < ranges_m
            own_variances_m2 = variances_m2 + (ranges_m - sensor.ranges_m) ** 2
        else:
            is_better = np.isnan(ranges_m) | is_upper_bound | (own_variances_m2 < variances_m2)
            is_better |= ranges_m - sensor.ranges_m > 3 * np.sqrt(own_variances_m2 + variances_m2)
            is_better &= np.isfinite(sensor.ranges_m)
            # What the picture's edge cuts off may still be nearer.
            is_upper_bound = np.where(is_better, measurements.is_cut, is_upper_bound)
        ranges_m = np.where(is_better, sensor.ranges_m, ranges_m)
        variances_m2 = np.where(is_better, own_variances_m2, variances_m2)
        sources = np.where(is_better, sensor.source, sources)
    positions = positions_at(measurements, view, ranges_m, variances_m2)
    return FusedRanges(positions, tuple(sources.tolist()), is_upper_bound)


def fuse_scan(
    checked: CheckedScan, measurements: Measurements, measured: list[MeasuredRanges]
) -> FusedScan:
    """Returns show no free water, so without the camera's scan there is none."""
    scan = checked.scan
    is_doubt = checked.is_doubt
    if scan is None or is_doubt is None:
        return FusedScan(scan, is_doubt, None)
    in_view = ~np.isnan(scan.ranges)
    if not measured:
        return FusedScan(scan, is_doubt, np.zeros_like(in_view))

    camera_m = np.where(in_view, scan.ranges, np.inf).astype(np.float32)
    scale = min((sensor.scale for sensor in measured if sensor.is_disputed), default=1.0)
    if scale < 1:
        # Nothing tells which of the two is wrong, so the camera's ranges may all be too long.
        is_doubt = is_doubt | np.isposinf(scan.ranges)
        camera_m[in_view] = np.minimum(camera_m[in_view], scan.range_max) * scale

    returns_m = np.minimum.reduce([sensor.beams_m for sensor in measured]).astype(np.float32)
    for sensor in measured:
        ranged = np.flatnonzero(np.isfinite(sensor.ranges_m))
        nearest_m = sensor.ranges_m[ranged] - 2 * sensor.errors_m[ranged]
        shorten(returns_m, measurements.bearings[ranged], measurements.spans[ranged] / 2, nearest_m)

    is_sooner = returns_m < np.minimum(camera_m, scan.range_max)
    beams_m = np.where(is_sooner, returns_m, camera_m)
    fused = finished_scan(beams_m, in_view, scan.range_min, scan.range_max)
    return FusedScan(fused, is_doubt & ~is_sooner, is_sooner & ~in_view)
