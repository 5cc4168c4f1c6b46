"""Which of the returns round an obstacle are its own, and so its range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose, wrapped
from pansr_core.navigation.ranging.measurements import Measurements
from pansr_core.navigation.ranging.windows import WINDOW_REACH_RAD, Window, is_in_box
from pansr_core.structures.segmentation import Obstacle

_LEAST_RETURNS = 2
_LEAST_CORE_RETURNS = 3
_LEAST_CORE_SHARE = 0.25
_MOST_BESIDE_SHARE = 0.25  # of a cluster's returns at the obstacle; with more it is a background
_GAPS_M = (0.5, 4.0)  # the least and the most between two clusters
_NOISE_DEVIATIONS = 3
_MOST_LOW_SPAN_RAD = np.radians(4)  # a wider obstacle has more to show than low returns
_FOAM_RANGE_M = 30.0  # farther water is met too flatly to reflect
_LENGTHS = 3  # how many times longer than wide an obstacle may be
_SURFACE_DEPTH_M = 0.3  # within which a surface gives three returns, and foam does not
_MOST_JUTTING_SHARE = 0.3  # of its range
_WATERLINE_DEVIATIONS = 3
_OVERHANG_M = 1.5  # of a bow beyond its waterline
_REFLECTED_SHARE = 0.5  # of a mask's height may be the obstacle's reflection


class Matches(NamedTuple):
    """One entry for each obstacle."""

    ranges_m: np.ndarray  # of its nearest returns; NaN without any
    # What was measured where its waterline rules that out; NaN if nothing was.
    conflicting_m: np.ndarray


class _Cluster(NamedTuple):
    range_m: float  # of its nearest return
    far_end_m: float
    is_core: bool  # it fills the mask; otherwise it stands alone at about the obstacle's place
    is_high: bool


def match_returns(
    windows: Sequence[Window],
    obstacles: Sequence[Obstacle],
    measurements: Measurements,
    view: CameraPose,
    noise_per_m: float,
) -> Matches:
    """A return's range has the standard deviation `noise_per_m` times that range squared."""
    (nearest_m, farthest_m) = _plausible_ranges_m(obstacles, measurements, view)
    ranges_m = np.full(len(obstacles), np.nan)
    conflicting_m = np.full(len(obstacles), np.nan)
    far_ends_m = np.full(len(obstacles), np.nan)
    # The nearest first, so that one in front keeps its returns from one behind.
    for n in np.argsort(-measurements.depressions):
        window = windows[n]
        span_rad = float(measurements.spans[n])
        apart_rad = np.abs(wrapped(measurements.bearings - measurements.bearings[n]))
        overlaps = apart_rad < (measurements.spans + span_rad) / 2 + WINDOW_REACH_RAD
        for front in np.flatnonzero(overlaps & np.isfinite(ranges_m)).tolist():
            box_xyxy = np.array(obstacles[front].box_xyxy)
            is_taken = is_in_box(window.columns, window.rows, box_xyxy, view)
            is_taken &= window.ranges_m > ranges_m[front] - _GAPS_M[0]
            is_taken &= window.ranges_m < far_ends_m[front] + _GAPS_M[0]
            window = window.part(window.is_core | ~is_taken)

        clusters = _clusters(window, span_rad, noise_per_m)
        plausible = [c for c in clusters if nearest_m[n] <= c.range_m <= farthest_m[n]]
        # What fills the mask and is nearer than the waterline allows is still in the way.
        too_near = [c for c in clusters if c.is_core and c.range_m < nearest_m[n]]
        if too_near or plausible:
            own = _own_cluster(too_near or plausible, span_rad)
            ranges_m[n] = own.range_m
            far_ends_m[n] = own.far_end_m
        if too_near:
            conflicting_m[n] = ranges_m[n]
        elif not plausible and (high := [c for c in clusters if c.is_high]):
            conflicting_m[n] = _own_cluster(high, span_rad).range_m
    return Matches(ranges_m, conflicting_m)


def _plausible_ranges_m(
    obstacles: Sequence[Obstacle], measurements: Measurements, view: CameraPose
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each one's lowest pixel allows."""
    error_rad = _WATERLINE_DEVIATIONS * view.error_rad + 2 * view.pixel_rad
    heights_px = np.array([obstacle.box_xyxy[3] - obstacle.box_xyxy[1] for obstacle in obstacles])
    reflected_rad = _REFLECTED_SHARE * heights_px * view.pixel_rad
    nearest_m = view.range_m(measurements.depressions + error_rad) - _OVERHANG_M
    farthest_m = view.range_m(measurements.depressions - error_rad - reflected_rad)
    return np.where(measurements.is_upper_bound, 0.0, nearest_m), farthest_m


def _clusters(window: Window, span_rad: float, noise_per_m: float) -> list[_Cluster]:
    """The groups of returns at one range that may be the obstacle, the nearest first."""
    ranges_m = window.ranges_m
    if len(ranges_m) < _LEAST_RETURNS:
        return []
    # A hull that is seen at an angle has gaps in proportion to its size.
    gaps_m = (ranges_m[:-1] * (span_rad / 2)).clip(*_GAPS_M)
    starts = np.flatnonzero(np.concatenate([[True], np.diff(ranges_m) > gaps_m]))
    ends = np.append(starts[1:], len(ranges_m))
    is_high = window.is_close & window.is_high
    kinds = np.array([window.is_core, window.is_close, window.is_beside, is_high], np.intp)
    (core, close, beside, high) = np.add.reduceat(kinds, starts, axis=1)

    is_core = core >= max(_LEAST_CORE_RETURNS, _LEAST_CORE_SHARE * core.sum())
    is_alone = (close >= _LEAST_RETURNS) & (beside <= _MOST_BESIDE_SHARE * close)
    if span_rad > _MOST_LOW_SPAN_RAD:
        is_alone &= (high >= _LEAST_RETURNS) | (ranges_m[starts] > _FOAM_RANGE_M)
    clusters = []
    for k in np.flatnonzero(is_core | is_alone):
        own = window.part(starts[k] + np.flatnonzero(window.is_close[starts[k] : ends[k]]))
        if not len(own.ranges_m):
            continue  # its box does not hold its mask
        # The nearest of many noisy returns is too near, so take the middle of its neighbours.
        front_m = _front_m(own)
        depth_m = _NOISE_DEVIATIONS * noise_per_m * front_m**2
        (first, end) = np.searchsorted(own.ranges_m, [front_m, front_m + depth_m])
        range_m = float(own.ranges_m[(first + end) // 2])
        # Something close behind may have joined the cluster, but not the core of the mask.
        length_m = _LENGTHS * span_rad * range_m
        far_end_m = float(own.ranges_m[own.is_core].max(initial=range_m + length_m))
        far_end_m = min(far_end_m, float(own.ranges_m[-1]))
        has_high = bool(high[k] >= _LEAST_RETURNS)
        clusters.append(_Cluster(range_m, far_end_m, bool(is_core[k]), has_high))
    return clusters


def _front_m(own: Window) -> float:
    """The nearest return that is not wake: a high one, or one of a surface within the mask."""
    if own.is_high[0]:
        return float(own.ranges_m[0])
    is_surface = own.is_high.copy()
    inside = np.flatnonzero(own.is_inside)
    inside_m = own.ranges_m[inside]
    is_surface[inside[:-2]] |= inside_m[2:] - inside_m[:-2] < _SURFACE_DEPTH_M
    return float(own.ranges_m[is_surface.argmax()])


def _own_cluster(clusters: list[_Cluster], span_rad: float) -> _Cluster:
    """The nearest of the surest kind, with any part that juts out from it."""
    cores = [cluster for cluster in clusters if cluster.is_core]
    high = [cluster for cluster in clusters if cluster.is_high]
    body = (cores or high or clusters)[0]
    least_m = body.range_m * (1 - min(span_rad, _MOST_JUTTING_SHARE))
    parts_m = [cluster.range_m for cluster in high if cluster.range_m > least_m]
    return body._replace(range_m=min([body.range_m, *parts_m]))
