"""Runs the node's own filters and association on a lidar's positions and a camera's bearings."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.tracking.fusion import Fusion
from pansr_core.navigation.tracking.polar import Polar
from pansr_core.navigation.tracking.sweep import Detections, Sensor
from tracking_benchmark.autoferry import Sweep
from tracking_benchmark.scores import Estimates

NAME = "pansr_ros"

_LEAST_NEARNESS = 1 / 150
_SWAY = (0.005, 0.0)
_SPAN_RAD = 0.01  # the data give no sizes


class Tuning(NamedTuple):
    lidar_error_m: float = 2
    bearing_error_deg: float = 5
    memory_s: float = 5
    least_ranges: int = 4  # before a track counts as confirmed
    uses_camera: bool = True


# The best settings found on the tuning scenarios, with the camera and without.
TUNED = {
    True: Tuning(
        lidar_error_m=1.4, bearing_error_deg=3, memory_s=5, least_ranges=4, uses_camera=True
    ),
    False: Tuning(
        lidar_error_m=2, bearing_error_deg=5, memory_s=2, least_ranges=4, uses_camera=False
    ),
}
CHOICES = {
    "lidar_error_m": (1, 1.4, 2, 3),
    "bearing_error_deg": (2, 3, 5, 8),
    "memory_s": (2, 3, 5, 8),
    "least_ranges": (2, 4, 6),
}


def track(sweeps: list[Sweep], tuning: Tuning) -> list[Estimates]:
    """The confirmed tracks after each scan of the lidar."""
    fusion = Fusion(tuning.memory_s)
    estimates = []
    for sweep in sweeps:
        if not (sweep.is_lidar or tuning.uses_camera):
            continue
        name = "lidar" if sweep.is_lidar else "camera"
        sensor = Sensor(name, sweep.time_s, sweep.own_m, np.zeros(2), _LEAST_NEARNESS, _SWAY)
        fusion.update(sensor, _detections(sweep, tuning))
        if sweep.is_lidar:
            states, _ = fusion.places.at(sweep.time_s)
            is_confirmed = fusion.places.range_counts >= tuning.least_ranges
            ids = fusion.identities.ids[is_confirmed]
            estimates.append(dict(zip(ids, states[is_confirmed], strict=True)))
    return estimates


def _detections(sweep: Sweep, tuning: Tuning) -> Detections:
    count = len(sweep.detections)
    if sweep.is_lidar:
        xy_m = sweep.detections
        covariances = np.tile(tuning.lidar_error_m**2 * np.eye(2), (count, 1, 1))
        directions = Polar.of_points(xy_m, covariances)
        directions.values[:, 1] = np.nan  # its ranges count once, in the positions
    else:
        xy_m = np.full((count, 2), np.nan)
        covariances = np.full((count, 2, 2), np.nan)
        directions = Polar.unknown(count)
        directions.values[:, 0] = sweep.detections
        directions.variances[:, 0] = np.radians(tuning.bearing_error_deg) ** 2
    return Detections(
        classes=np.zeros(count, int),
        spans_rad=np.full(count, _SPAN_RAD),
        directions=directions,
        xy_m=xy_m,
        covariances=covariances,
        sources=np.zeros(count, int),
        is_upper_bound=np.zeros(count, bool),
    )
