"""Where each obstacle is: its bearing, and its range at the point where it meets the water."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose, wrapped
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.navigation.geometry.outline import Outline
from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, VOID_SEGMENT
from pansr_core.structures.segmentation import Obstacle

_HEIGHT_ERROR_M = 0.05  # waves and load
_WATERLINE_PIXELS = 1.5  # an outline pixel this near to the lowest one is part of the waterline


class Measurements(NamedTuple):
    """One entry for each obstacle, in the level frame."""

    bearings: np.ndarray  # of the middle of its width
    spans: np.ndarray  # its width as an angle
    depressions: np.ndarray  # of its lowest pixel's centre
    is_cut: np.ndarray  # by the near edge of the view
    is_upper_bound: np.ndarray  # its waterline is not seen, so it may be nearer


def measure_obstacles(
    obstacles: tuple[Obstacle, ...],
    outline: Outline,
    field: FieldOfView,
    view: CameraPose,
    water: int,
) -> Measurements:
    count = len(obstacles)
    (height, width) = field.lens.size
    place_of = np.full(VOID_SEGMENT + 1, -1, np.int16)
    place_of[[obstacle.segment_id for obstacle in obstacles]] = np.arange(count)
    place_of[:FIRST_OBSTACLE_SEGMENT] = -1
    chosen = np.flatnonzero(place_of[outline.labels] >= 0)
    places = place_of[outline.labels[chosen]]
    rays = outline.rays.take(chosen, axis=1)

    # An obstacle without visible pixels has only the lower corners of its box.
    boxed = np.flatnonzero(np.bincount(places, minlength=count) == 0)
    boxes = np.reshape([obstacles[place].box_xyxy for place in boxed], (-1, 4)) - 0.5
    columns = boxes[:, [0, 2]].clip(0, width - 1)
    rows = boxes[:, [3, 3]].clip(0, height - 1)
    if len(boxed):
        rays = np.hstack([rays, np.nan_to_num(field.lens.rays(columns.ravel(), rows.ravel()))])
    places = np.concatenate([places, boxed.repeat(2)])
    bearings, depressions = view.angles(rays)

    anchors = np.zeros(count)
    anchors[places] = bearings  # any of its own, so that none is split by the turn at 180°
    aside = wrapped(bearings - anchors[places])
    most_port, most_starboard, lowest = (
        _largest(v, places, count) for v in (aside, -aside, depressions)
    )

    places, is_lowest = (
        places[: len(chosen)],
        depressions > lowest[places] - _WATERLINE_PIXELS * view.pixel_rad,
    )
    is_lowest = is_lowest[: len(chosen)]
    down = -view.camera_to_level[2]
    on_near_edge = field.near_edge(down).ravel()[outline.pixels[chosen]]
    is_cut = np.bincount(places[on_near_edge], minlength=count) > 0
    touches = (outline.neighbours[chosen] == water) | (outline.neighbours[chosen] == VOID_SEGMENT)
    wet, dry = (
        np.bincount(places[is_lowest & side], minlength=count) for side in (touches, ~touches)
    )
    middles = wrapped(anchors + (most_port - most_starboard) / 2)
    return Measurements(
        middles, most_port + most_starboard + view.pixel_rad, lowest, is_cut, is_cut | (wet <= dry)
    )


def _largest(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    largest = np.full(count, -np.inf, values.dtype)
    np.maximum.at(largest, places, values)
    return largest.astype(float)


class Positions(NamedTuple):
    """NaN beyond the usable range."""

    ranges_m: np.ndarray
    widths_m: np.ndarray
    xy_m: np.ndarray  # [N, 2]
    covariances: np.ndarray  # [N, 2, 2]


def locate(measurements: Measurements, view: CameraPose) -> Positions:
    depressions = measurements.depressions + view.pixel_rad / 2
    ranges = view.range_m(depressions)
    ranges[ranges > view.usable_range_m] = np.nan
    widths = 2 * ranges * np.sin(measurements.spans / 2)
    along = np.stack([np.cos(measurements.bearings), np.sin(measurements.bearings)], axis=1)
    across = along[:, ::-1] * (-1, 1)
    range_variances = (
        (view.error_rad * (ranges**2 + view.height_m**2) / view.height_m) ** 2
        + (ranges * _HEIGHT_ERROR_M / view.height_m) ** 2
        + (widths / 4) ** 2  # its nearest point is not its middle
    )
    side_variances = (view.error_rad * ranges) ** 2 + (widths / 10) ** 2
    covariances = sum(
        variances[:, None, None] * axis[:, :, None] * axis[:, None]
        for variances, axis in ((range_variances, along), (side_variances, across))
    )
    return Positions(ranges, widths, ranges[:, None] * along, np.asarray(covariances))
