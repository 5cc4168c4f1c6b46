"""The distance to the first pixel that is not water, for every bearing."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.navigation.geometry.outline import Outline
from pansr_core.navigation.ranging.measurements import Measurements

BEAMS = 720
_MAVLINK_BINS = 72
_OVERHANG_PER_WIDTH = 0.25
_MOST_OVERHANG_M = 1.5
_TOO_CLOSE_M = 0.02  # above range_min, which planners would ignore
_CLEAR_M = 0.015  # above range_max: mavros truncates this to the 1 cm that means clear


class Scan(NamedTuple):
    """Beams evenly round the circle from -180°: +inf is free to `range_max`, NaN out of view."""

    ranges: np.ndarray
    range_min: float
    range_max: float

    @property
    def bearings(self) -> np.ndarray:
        return beam_bearings(len(self.ranges))

    def for_mavros(self) -> "Scan":
        """Clockwise, in 72 bins, and with a distance for clear."""
        step = len(self.ranges) // _MAVLINK_BINS
        middles = -np.arange(_MAVLINK_BINS)[:, None] * step
        beams = middles + np.arange(-step // 2, step // 2 + 1)
        bins = self.ranges[beams % len(self.ranges)]
        nearest = np.where(np.isfinite(bins), bins, np.inf).min(1)
        otherwise = np.where(np.isnan(bins).any(1), np.nan, self.range_max + _CLEAR_M)
        return self._replace(ranges=np.where(np.isfinite(nearest), nearest, otherwise))


def beam_bearings(count: int = BEAMS) -> np.ndarray:
    return np.linspace(-np.pi, np.pi, count, endpoint=False)


def scan_water(
    outline: Outline,
    measurements: Measurements,
    field: FieldOfView,
    view: CameraPose,
    range_min: float,
) -> Scan:
    """In the level frame, in metres. Raises BlindError if no beam is in view."""
    beams = np.full(BEAMS, np.inf, np.float32)
    _end_at_pixels(beams, outline, field, view)
    _end_at_obstacles(beams, measurements, view)
    scan = finished_scan(beams, _in_view(field, view), range_min, view.usable_range_m)
    if np.isnan(scan.ranges).all():
        raise BlindError(
            f"the water at {view.usable_range_m:g} m is not in view: check that the image's frame "
            "is an optical one (z forward, y down), or lower max_range_m"
        )
    return scan


def _end_at_pixels(
    beams: np.ndarray, outline: Outline, field: FieldOfView, view: CameraPose
) -> None:
    near = np.flatnonzero(view.may_be_in_range(outline.rays))
    bearings_rad, depressions_rad = view.angles(outline.rays.take(near, axis=1))
    # What the near edge of the view cuts off may be anywhere before it.
    is_cut = field.near_edge(-view.camera_to_level[2]).ravel()[outline.pixels[near]]
    ranges_m = np.where(is_cut, 0, view.nearest_range_m(depressions_rad))
    reaches_rad = view.pixel_rad / np.maximum(np.cos(depressions_rad), 0.05)
    shorten(beams, bearings_rad, reaches_rad, ranges_m)


def _end_at_obstacles(beams: np.ndarray, measurements: Measurements, view: CameraPose) -> None:
    """A bow overhangs: its pixels alone would place it far behind its waterline, not before it."""
    nearest_m = np.where(measurements.is_cut, 0, view.nearest_range_m(measurements.depressions))
    widths_m = nearest_m * measurements.spans
    overhangs_m = np.minimum(_OVERHANG_PER_WIDTH * widths_m, _MOST_OVERHANG_M)
    reaches_rad = measurements.spans / 2 + view.pixel_rad
    shorten(beams, measurements.bearings, reaches_rad, nearest_m - overhangs_m)


def finished_scan(
    beams: np.ndarray, in_view: np.ndarray, range_min: float, range_max: float
) -> Scan:
    beams[beams >= range_max] = np.inf
    beams[np.isinf(beams) & ~in_view] = np.nan
    return Scan(np.maximum(beams, range_min + _TOO_CLOSE_M), range_min, range_max)


def beam_of(bearings: np.ndarray) -> np.ndarray:
    """Not wrapped round."""
    return np.rint((bearings + np.pi) * (BEAMS / (2 * np.pi))).astype(np.intp)


def shorten(
    beams: np.ndarray, bearings: np.ndarray, reaches: np.ndarray, ranges: np.ndarray
) -> None:
    """Every beam that `bearing ± reach` touches, so that nothing is lost between two of them."""
    first = beam_of(bearings - reaches)
    last = beam_of(bearings + reaches)
    counts = last - first + 1
    # One run of consecutive beams for each bearing, laid end to end.
    run_starts = np.cumsum(counts) - counts
    touched = np.repeat(first - run_starts, counts) + np.arange(counts.sum())
    np.minimum.at(beams, touched % BEAMS, ranges.astype(np.float32).repeat(counts))


def _in_view(field: FieldOfView, view: CameraPose) -> np.ndarray:
    """The beams that are seen at the end of the range, and about as near as any beam is."""
    ranges_m = view.usable_range_m * np.array([[1], [1 / 2], [1 / 4]])
    rays = view.rays_to_water(beam_bearings(), ranges_m)
    in_picture, (columns, rows) = field.lens.pixels(rays.reshape(3, -1))
    is_seen = np.zeros((len(ranges_m), BEAMS), bool)
    is_seen.flat[in_picture] = field.is_visible[rows, columns]
    # A long lens sees no near water at all: that is its blind zone, not a gap in some beams.
    is_beyond_blind_zone = is_seen.sum(1) >= is_seen[0].sum() / 2
    return is_seen[is_beyond_blind_zone].all(0)
