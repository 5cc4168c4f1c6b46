"""Times the tracker alone."""

import time

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY
from pansr_core.navigation.ranging.measurements import Measurements, locate
from pansr_core.navigation.tracking.tracker import Tracker

_OBSTACLES = 50
_FRAMES = 1000


def milliseconds_a_frame() -> float:
    """Of CPU time, for one camera with odometry."""
    view = CameraPose("imu", OPTICAL_TO_BODY, 2, IDENTITY, 1 / 1400, np.radians(0.5), 57)
    ego = EgoState("odom", 0, np.zeros(2), np.zeros(2))
    ranges_m = 10 + 8 * (np.arange(_OBSTACLES) % 5)
    never = np.zeros(_OBSTACLES, bool)
    bearings_rad = np.linspace(-0.5, 0.5, _OBSTACLES)
    depressions_rad = np.arctan2(view.height_m, ranges_m)
    measurements = Measurements(bearings_rad, 0.8 / ranges_m, depressions_rad, never, never)
    positions = locate(measurements, view)
    classes = np.zeros(_OBSTACLES, int)

    tracker = Tracker(2)
    start_s = time.process_time()
    for frame in range(_FRAMES):
        tracker.update(frame / 10, classes, measurements, positions, view, ego)
    return 1000 * (time.process_time() - start_s) / _FRAMES
