"""What Nav2's obstacle layer does with a LaserScan, by the rules of its Humble and Jazzy branches.

It leaves out tf, time, and the edge of the rolling window. Places are complex: x + iy in metres.
"""

import math

import numpy as np

_LAYER_DEFAULTS = {
    "footprint_clearing_enabled": True,
    "min_obstacle_height": 0.0,
    "max_obstacle_height": 2.0,
}
_SOURCE_DEFAULTS = {
    "marking": True,
    "clearing": False,
    "inf_is_valid": False,
    "min_obstacle_height": 0.0,
    "max_obstacle_height": 0.0,
    "obstacle_min_range": 0.0,
    "obstacle_max_range": 2.5,
    "raytrace_min_range": 0.0,
    "raytrace_max_range": 3.0,
}
_CORNER_M = -500 - 500j  # so that no cell has a negative number


class ObstacleLayer:
    def __init__(self, costmap):
        """From a costmap's ros__parameters."""
        self._resolution_m = costmap["resolution"]
        self._robot_radius_m = costmap["robot_radius"]
        self._layer = _LAYER_DEFAULTS | costmap["obstacle_layer"]
        names = self._layer["observation_sources"].split()
        self._sources = [_SOURCE_DEFAULTS | self._layer[name] for name in names]
        self._lethal = set()

    @property
    def lethal_m(self):
        """The middles of the lethal cells."""
        cells = np.array([complex(*cell) for cell in self._lethal], complex)
        return _CORNER_M + (cells + 0.5 + 0.5j) * self._resolution_m

    def update(self, scan, origin_m, height_m=0.0):
        """With the scan's frame at that place, heading along x. All clear before any marks."""
        sources = [source for source in self._sources if _keeps_height(source, height_m)]
        for source in sources:
            if source["clearing"]:
                for end_m in _ends_m(scan, source):
                    self._lethal -= self._traced(origin_m, origin_m + end_m, source)
        for source in sources:
            if source["marking"] and _keeps_height(self._layer, height_m):
                for end_m in _ends_m(scan, source):
                    if source["obstacle_min_range"] <= abs(end_m) <= source["obstacle_max_range"]:
                        self._lethal.add(self._cell(origin_m + end_m))
        if self._layer["footprint_clearing_enabled"]:
            under = self.lethal_m[np.abs(self.lethal_m - origin_m) <= self._robot_radius_m]
            self._lethal -= {self._cell(place_m) for place_m in under}

    def _cell(self, place_m):
        scaled = (place_m - _CORNER_M) / self._resolution_m
        return int(scaled.real), int(scaled.imag)

    def _traced(self, origin_m, end_m, source):
        """The cells of a line that starts raytrace_min_range out, both of its ends included."""
        origin = np.array(self._cell(origin_m))
        end = np.array(self._cell(end_m))
        length = math.dist(origin, end)
        least = math.ceil(source["raytrace_min_range"] / self._resolution_m)
        most = math.ceil(source["raytrace_max_range"] / self._resolution_m)
        if length < least:
            return set()
        length = max(length, 1)
        start = (origin + (end - origin) / length * least).astype(int)
        spans = np.abs(end - start)
        major = max(spans.max(), 1)
        steps = np.arange(int(min(1, most / length) * spans.max()) + 1)[:, None]
        cells = start + np.sign(end - start) * ((steps * spans + major // 2) // major)
        return set(map(tuple, cells.tolist()))


def _keeps_height(settings, height_m):
    return settings["min_obstacle_height"] <= height_m <= settings["max_obstacle_height"]


def _ends_m(scan, source):
    ranges_m = scan.ranges
    if source["inf_is_valid"]:
        ranges_m = np.where(np.isposinf(ranges_m), scan.range_max - 1e-4, ranges_m)
    is_kept = (ranges_m >= scan.range_min) & (ranges_m < scan.range_max)
    return ranges_m[is_kept] * np.exp(1j * scan.bearings[is_kept])
