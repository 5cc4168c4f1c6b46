"""A waterline or a skyline that is straight across most of the view."""

from typing import NamedTuple

import numpy as np

_LEAST_SHARE = 0.55
_LEAST_POINTS = 8
_WITHIN_RAD = np.radians(0.4)
_LEAST_AHEAD = 0.3  # the cosine of a bearing


class StraightEdge(NamedTuple):
    lean_rad: float  # against the horizon; positive rises to port
    top_rad: float  # the elevation of its higher end


def straight_edge(rays: np.ndarray, pixel_rad: float) -> StraightEdge | None:
    """From level unit rays [3, L], with x in the middle of the view and NaN where there is none.

    It is Theil and Sen's fit, which boats before the shore do not disturb.
    """
    least = max(_LEAST_SHARE * rays.shape[1], _LEAST_POINTS)
    ahead, port, up = rays[:, rays[0] > _LEAST_AHEAD]
    if len(ahead) < least:
        return None
    across = port / ahead
    heights = up / ahead
    runs = across[:, None] - across
    rises = heights[:, None] - heights
    is_long = runs > np.ptp(across) / 4
    slope = _median(rises[is_long] / runs[is_long])
    offsets = heights - slope * across
    is_on_line = np.abs(offsets - _median(offsets)) < _WITHIN_RAD + pixel_rad
    if np.count_nonzero(is_on_line) < least:
        return None
    return StraightEdge(float(np.arctan(slope)), float(np.arcsin(up[is_on_line].max())))


def _median(values: np.ndarray) -> float:
    """At a fraction of NumPy's cost for so few values."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else 0.0
