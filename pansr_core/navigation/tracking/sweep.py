"""What any sensor tells the tracks, and how obstacles are taken to move.

All sensors give their positions and bearings in one frame, which must not jump.
"""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.tracking.polar import Polar

SPEED_MPS = 8  # the deviation of a new track's velocity
ACCELERATION = 0.5  # m/s by which a velocity wanders in a second
MOST_LAG_S = 2.0  # sensors whose stamps are further apart are not on one clock


class Sensor(NamedTuple):
    """One sensor at one moment."""

    name: str
    time_s: float
    position_m: np.ndarray  # [2]
    mount_m: np.ndarray  # [2], from a point that is fixed on the boat
    least_nearness: float  # it cannot tell anything farther from the horizon
    sway: tuple[float, float]  # the rates of bearing and nearness that its own motion may fake
    is_aligned: bool = True  # if not, its bearings mean nothing to other sensors


class Detections(NamedTuple):
    """One entry for each detection; NaN where the sensor does not measure a value."""

    classes: np.ndarray
    spans_rad: np.ndarray  # its width as an angle
    directions: Polar  # with a nearness only if the sensor gives every detection one
    xy_m: np.ndarray  # [M, 2], from the sensor
    covariances: np.ndarray  # [M, 2, 2]
    sources: np.ndarray  # integers; positions from one source share their systematic error
    is_upper_bound: np.ndarray  # it is partly hidden, and may be nearer

    @property
    def is_ranged(self) -> np.ndarray:
        return np.isfinite(self.xy_m[:, 0]) & ~self.is_upper_bound
