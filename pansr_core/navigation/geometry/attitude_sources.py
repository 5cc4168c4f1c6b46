"""The sources of roll and pitch, best first, each with its own error."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import NoScanError
from pansr_core.navigation.geometry.gravity import GRAVITY_MPS2, Gravity
from pansr_core.navigation.geometry.poses import angle_between
from pansr_core.navigation.geometry.sensors import Sensors

LEVEL = np.array([0.0, 0, 1])

_SOURCES = {
    "auto": ("imu", "odom", "horizon", "accelerometer", "fixed"),
    "imu": ("imu", "accelerometer", "fixed"),
    "odom": ("odom", "fixed"),
    "horizon": ("horizon", "fixed"),
    "fixed": ("fixed",),
}
_ACCELEROMETER_ERROR_RAD = np.radians(1.4)  # it takes the boat's acceleration for tilt
_MOST_LEVEL_TILT_RAD = np.radians(0.75)
_ASSUMED_SPEED_MPS = 5
_ACCELERATION_SPANS_S = (1, 2, 4, 6)  # as far back as the accelerometer's mean reaches


class Attitude(NamedTuple):
    source: str
    up: np.ndarray  # [3], a unit vector in the base frame
    error_rad: float  # the standard deviation of roll and of pitch
    doubts: tuple[str, ...] = ()


def attitudes(
    sensors: Sensors,
    time_s: float,
    gravity: Gravity | None,
    find_horizon: Callable[[], np.ndarray | None],
) -> Iterator[Attitude]:
    """Raises if the best source has been heard and is stale: it is never given up quietly."""
    settings = sensors.settings
    error_rad = float(np.radians(settings.attitude_error_deg))
    doubts: tuple[str, ...] = ()
    is_first = True
    for source in _SOURCES[settings.attitude]:
        is_chosen = source == settings.attitude
        if source in ("imu", "odom"):
            history = sensors.history(source)
            is_planar_odometry = source == "odom" and history.is_planar
            if not is_chosen and (history.newest is None or is_planar_odometry):
                continue
            try:
                up = sensors.orientation(source, time_s)[2]
            except NoScanError:
                if is_first:
                    raise
                continue
            is_first = False
            if history.is_planar and not (source == "imu" and _is_level(up, gravity)):
                doubts += (f"{source} gives no roll and pitch: they are always exactly zero",)
            else:
                yield Attitude(source, up, error_rad)
        elif source == "horizon" and (seen := find_horizon()) is not None:
            yield Attitude(source, seen, error_rad)
        elif source == "accelerometer" and gravity:
            motion_rad = motion_tilt_rad(sensors, time_s, gravity)
            errors_rad = (error_rad, _ACCELEROMETER_ERROR_RAD, gravity.error_rad + motion_rad / 2)
            yield Attitude(source, gravity.up, max(errors_rad), doubts)
        elif source == "fixed":
            yield Attitude(source, LEVEL, np.radians(settings.fixed_attitude_error_deg), doubts)


def _is_level(up: np.ndarray, gravity: Gravity | None) -> bool:
    """A simulated boat may really lie exactly level."""
    if gravity is None:
        return False
    return angle_between(up, gravity.up) < _MOST_LEVEL_TILT_RAD + min(gravity.error_rad, 0.02)


def motion_tilt_rad(sensors: Sensors, time_s: float, gravity: Gravity) -> float:
    """How far the boat's turning and change of speed may have tilted the accelerometer's up."""
    velocity = sensors.odom.velocity_at(time_s)
    if velocity is None:
        return float(np.arctan(gravity.turn_rate * _ASSUMED_SPEED_MPS / GRAVITY_MPS2))
    acceleration_mps2 = gravity.turn_rate * float(np.hypot(*velocity[:2]))
    for span_s in _ACCELERATION_SPANS_S:
        earlier = sensors.odom.velocity_at(time_s - span_s)
        if earlier is not None:
            change_mps = float(np.hypot(*(velocity - earlier)[:2]))
            acceleration_mps2 = max(acceleration_mps2, change_mps / span_s)
    return float(np.arctan(acceleration_mps2 / GRAVITY_MPS2))
