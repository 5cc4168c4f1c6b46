"""Ends the beams that cross water which is not really seen."""

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose, wrapped
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.navigation.scans.free_water import BEAMS, Scan, finished_scan, shorten


def end_at_unknown(
    scan: Scan, is_unknown: np.ndarray, field: FieldOfView, view: CameraPose
) -> tuple[Scan, np.ndarray]:
    """The shortened scan, and which of its beams [BEAMS] end at unknown water.

    `is_unknown` [h, w] divides the picture into equal cells.
    """
    if not is_unknown.any():
        return scan, np.zeros(BEAMS, bool)
    height, width = field.lens.size
    rows, columns = np.nonzero(is_unknown)
    corner_rows = (rows + np.array([[0], [0], [1], [1]])) * (height - 1) / is_unknown.shape[0]
    corner_columns = (columns + np.array([[0], [1], [0], [1]])) * (width - 1) / is_unknown.shape[1]
    rays = field.lens.rays(corner_columns.ravel(), corner_rows.ravel())
    bearings_rad, depressions_rad = (angles.reshape(4, -1) for angles in view.angles(rays))

    # fmax and fmin pass over the corners that lie beyond a fisheye's circle.
    ranges_m = view.nearest_range_m(np.fmax.reduce(depressions_rad))
    ranges_m[_near_edge_cells(is_unknown.shape, field, view)[rows, columns]] = 0
    anchors_rad = np.fmax.reduce(bearings_rad)
    aside_rad = wrapped(bearings_rad - anchors_rad)
    port_rad = np.fmax.reduce(aside_rad)
    starboard_rad = np.fmin.reduce(aside_rad)
    middles_rad = anchors_rad + (port_rad + starboard_rad) / 2
    reaches_rad = (port_rad - starboard_rad) / 2 + view.pixel_rad

    beams = np.full(BEAMS, np.inf, np.float32)
    has_rays = np.isfinite(anchors_rad)
    shorten(beams, middles_rad[has_rays], reaches_rad[has_rays], ranges_m[has_rays])
    unknown = finished_scan(beams, np.ones(BEAMS, bool), scan.range_min, scan.range_max)
    is_doubt = unknown.ranges < scan.ranges  # a beam that is out of view stays so
    return scan._replace(ranges=np.where(is_doubt, unknown.ranges, scan.ranges)), is_doubt


def _near_edge_cells(shape: tuple[int, ...], field: FieldOfView, view: CameraPose) -> np.ndarray:
    """What the near edge of the view cuts off may be anywhere before it."""
    height, width = field.lens.size
    is_near = field.near_edge(-view.camera_to_level[2]).ravel()[field.rim]
    rows, columns = np.divmod(field.rim[is_near], width)
    cells = np.zeros(shape, bool)
    cells[rows * shape[0] // height, columns * shape[1] // width] = True
    return cells
