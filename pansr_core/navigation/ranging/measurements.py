"""Where each obstacle is: its bearing, and its range at the point where it meets the water."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose, wrapped
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.navigation.geometry.outline import Outline
from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, VOID_SEGMENT
from pansr_core.structures.segmentation import Obstacle

_HEIGHT_ERROR_M = 0.05  # waves and load
_WATERLINE_PIXELS = 1.5  # an outline pixel this near to the lowest one is part of the waterline


class Measurements(NamedTuple):
    """One entry for each obstacle, in the level frame. Angles are in radians."""

    bearings: np.ndarray  # of the middle of its width
    spans: np.ndarray  # its width as an angle
    depressions: np.ndarray  # of its lowest pixel's centre
    is_cut: np.ndarray  # by the near edge of the view
    is_upper_bound: np.ndarray  # its waterline is not seen, so it may be nearer


class Positions(NamedTuple):
    """One entry for each obstacle, in the level frame; NaN without a range."""

    ranges_m: np.ndarray
    widths_m: np.ndarray
    xy_m: np.ndarray  # [N, 2]
    covariances: np.ndarray  # [N, 2, 2] in square metres


def measure_obstacles(
    obstacles: tuple[Obstacle, ...],
    outline: Outline,
    field: FieldOfView,
    view: CameraPose,
    water: int,
) -> Measurements:
    """From each obstacle's outline. `water` is that class's id."""
    count = len(obstacles)
    number_of_segment = np.full(VOID_SEGMENT + 1, -1, np.int16)
    number_of_segment[[obstacle.segment_id for obstacle in obstacles]] = np.arange(count)
    number_of_segment[:FIRST_OBSTACLE_SEGMENT] = -1
    on_obstacles = np.flatnonzero(number_of_segment[outline.labels] >= 0)
    pixel_owners = number_of_segment[outline.labels[on_obstacles]]
    rays = outline.rays.take(on_obstacles, axis=1)

    # An obstacle without visible pixels has only the lower corners of its box.
    hidden = np.flatnonzero(np.bincount(pixel_owners, minlength=count) == 0)
    if len(hidden):
        rays = np.hstack([rays, _lower_corner_rays([obstacles[n] for n in hidden], field.lens)])
    owners = np.concatenate([pixel_owners, hidden.repeat(2)])
    bearings_rad, depressions_rad = view.angles(rays)

    anchors_rad = np.zeros(count)
    anchors_rad[owners] = bearings_rad  # any of its own, so that none is split at 180°
    aside_rad = wrapped(bearings_rad - anchors_rad[owners])
    to_port_rad = _largest(aside_rad, owners, count)
    to_starboard_rad = _largest(-aside_rad, owners, count)
    lowest_rad = _largest(depressions_rad, owners, count)

    down = -view.camera_to_level[2]
    on_near_edge = field.near_edge(down).ravel()[outline.pixels[on_obstacles]]
    is_cut = np.bincount(pixel_owners[on_near_edge], minlength=count) > 0

    waterlines_rad = lowest_rad[pixel_owners] - _WATERLINE_PIXELS * view.pixel_rad
    on_waterline = depressions_rad[: len(pixel_owners)] > waterlines_rad
    neighbours = outline.neighbours[on_obstacles]
    touches_water = (neighbours == water) | (neighbours == VOID_SEGMENT)
    wet_pixels = np.bincount(pixel_owners[on_waterline & touches_water], minlength=count)
    dry_pixels = np.bincount(pixel_owners[on_waterline & ~touches_water], minlength=count)
    return Measurements(
        bearings=wrapped(anchors_rad + (to_port_rad - to_starboard_rad) / 2),
        spans=to_port_rad + to_starboard_rad + view.pixel_rad,
        depressions=lowest_rad,
        is_cut=is_cut,
        is_upper_bound=is_cut | (wet_pixels <= dry_pixels),
    )


def _lower_corner_rays(obstacles: list[Obstacle], lens: Lens) -> np.ndarray:
    """[3, 2 N]"""
    (height, width) = lens.size
    boxes_xyxy = np.array([obstacle.box_xyxy for obstacle in obstacles]) - 0.5
    columns = boxes_xyxy[:, [0, 2]].clip(0, width - 1)
    rows = boxes_xyxy[:, [3, 3]].clip(0, height - 1)
    return np.nan_to_num(lens.rays(columns.ravel(), rows.ravel()))


def _largest(values: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    largest = np.full(count, -np.inf, values.dtype)
    np.maximum.at(largest, owners, values)
    return largest.astype(float)


def camera_ranges(measurements: Measurements, view: CameraPose) -> tuple[np.ndarray, np.ndarray]:
    """Metres by the camera's height, and their variances; NaN beyond the usable range."""
    ranges_m = view.range_m(measurements.depressions + view.pixel_rad / 2)
    ranges_m[ranges_m > view.usable_range_m] = np.nan
    tilt_errors_m = view.error_rad * (ranges_m**2 + view.height_m**2) / view.height_m
    height_errors_m = ranges_m * _HEIGHT_ERROR_M / view.height_m
    shape_errors_m = _widths_m(measurements, ranges_m) / 4  # its nearest point is not its middle
    return ranges_m, tilt_errors_m**2 + height_errors_m**2 + shape_errors_m**2


def positions_at(
    measurements: Measurements, view: CameraPose, ranges_m: np.ndarray, variances_m2: np.ndarray
) -> Positions:
    """Along the measured bearings."""
    widths_m = _widths_m(measurements, ranges_m)
    along = np.column_stack([np.cos(measurements.bearings), np.sin(measurements.bearings)])
    across = along[:, ::-1] * (-1, 1)
    side_variances_m2 = (view.error_rad * ranges_m) ** 2 + (widths_m / 10) ** 2
    covariances = _along_axes(variances_m2, along) + _along_axes(side_variances_m2, across)
    return Positions(ranges_m, widths_m, ranges_m[:, None] * along, covariances)


def locate(measurements: Measurements, view: CameraPose) -> Positions:
    """By the camera alone."""
    return positions_at(measurements, view, *camera_ranges(measurements, view))


def _widths_m(measurements: Measurements, ranges_m: np.ndarray) -> np.ndarray:
    return 2 * ranges_m * np.sin(measurements.spans / 2)


def _along_axes(variances: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """[N, 2, 2] from variances [N] along unit vectors [N, 2]."""
    return variances[:, None, None] * axes[:, :, None] * axes[:, None]
