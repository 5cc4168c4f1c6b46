"""How near to the camera the water comes into view."""

from weakref import WeakKeyDictionary

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.navigation.scans.free_water import BEAMS, shorten

_SPACING_RAD = np.pi / BEAMS  # of the rim's samples
_rim_rays: WeakKeyDictionary[FieldOfView, np.ndarray] = WeakKeyDictionary()


def near_edges_m(field: FieldOfView, view: CameraPose) -> np.ndarray:
    """[BEAMS]: the range of the nearest visible water; +inf where the camera sees none in range."""
    if field not in _rim_rays:
        stride = max(1, int(_SPACING_RAD / field.lens.pixel_rad)) | 1  # odd, to take both sides
        rows, columns = np.divmod(field.rim[::stride], field.lens.size[1])
        _rim_rays[field] = field.lens.rays(columns, rows)
    bearings_rad, depressions_rad = view.angles(_rim_rays[field])
    ranges_m = view.range_m(depressions_rad)
    is_near = ranges_m < view.usable_range_m
    spacing_rad = max(_SPACING_RAD, view.pixel_rad)
    reaches_rad = spacing_rad / np.maximum(np.cos(depressions_rad[is_near]), 0.05)
    edges_m = np.full(BEAMS, np.inf, np.float32)
    shorten(edges_m, bearings_rad[is_near], reaches_rad, ranges_m[is_near])
    return edges_m
