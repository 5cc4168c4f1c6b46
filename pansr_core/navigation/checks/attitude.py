"""Checks one attitude against the picture and the accelerometer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.checks.horizon_bounds import HorizonBounds
from pansr_core.navigation.checks.horizon_search import HorizonSearch
from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.geometry.attitude_sources import LEVEL, Attitude
from pansr_core.navigation.geometry.gravity import Gravity
from pansr_core.navigation.geometry.poses import angle_between
from pansr_core.navigation.geometry.settings import GeometrySettings

_TOLERANCE = 2.5  # standard deviations
_LABEL_ERROR_DEG = 0.4  # a better IMU does not make the labels finer
_MOST_TILT_RAD = np.radians(60)
_MOST_HIDDEN_RISE_RAD = np.radians(4)  # a shore is taken to be no nearer than 14 camera heights
_FORCE_TOLERANCE_RAD = np.radians(1.25)  # an accelerometer's bias, and slow surge
_MOST_FORCE_DISAGREEMENT_RAD = np.radians(15)  # hard braking gives less


class BadSourceError(BlindError):
    """A source is wrong whatever the camera sees, so the picture's horizon may replace it."""


class ContradictedError(BlindError):
    """The picture shows another attitude: the source or the camera's mount is wrong."""


class Evidence(NamedTuple):
    """What one frame offers to check an attitude against."""

    bounds: HorizonBounds
    camera_to_base: np.ndarray  # [3, 3], from the optical frame
    pixel_rad: float
    gravity: Gravity | None
    motion_tilt_rad: Callable[[Gravity], float]  # how far the boat's acceleration may tilt it
    settings: GeometrySettings

    @property
    def tolerance_rad(self) -> float:
        error_deg = max(self.settings.attitude_error_deg, _LABEL_ERROR_DEG)
        return float(_TOLERANCE * np.radians(error_deg))

    def search(self, up: np.ndarray) -> HorizonSearch:
        """`up` is in the base frame."""
        return HorizonSearch(self.bounds, up @ self.camera_to_base, self.pixel_rad)


def check_attitude(attitude: Attitude, evidence: Evidence) -> Attitude:
    """The same, or corrected and with a wider error. Raises BlindError past the limits."""
    _check_upright(attitude, evidence.gravity)
    search = evidence.search(attitude.up)
    if corrected := _corrected_by_picture(attitude, search, evidence):
        return corrected
    if attitude.source in ("imu", "odom") and not search.is_confirmed(evidence.tolerance_rad):
        return _corrected_by_accelerometer(attitude, search, evidence) or attitude
    return attitude


def _check_upright(attitude: Attitude, gravity: Gravity | None) -> None:
    source = attitude.source
    tilt_rad = angle_between(attitude.up, LEVEL)
    if tilt_rad > _MOST_TILT_RAD:
        raise BadSourceError(
            f"{_name_of(source)} says that the boat is tilted by {np.degrees(tilt_rad):.0f}°: "
            "check its mount, and that it uses ROS's axes (z up), not NED"
        )
    # An IMU in north-east-down axes looks upright, with its pitch reversed.
    if source == "imu" and gravity and angle_between(gravity.up, LEVEL) > _MOST_TILT_RAD:
        raise BadSourceError(_contradicts_accelerometer(source, attitude.up, gravity))


def _corrected_by_picture(
    attitude: Attitude, search: HorizonSearch, evidence: Evidence
) -> Attitude | None:
    contradiction = search.contradiction(evidence.tolerance_rad)
    if contradiction is None:
        return None
    up = evidence.camera_to_base @ contradiction.up
    turn_rad = angle_between(up, attitude.up)
    seen = contradiction.seen
    suspects = f"{_name_of(attitude.source)} or the camera's mount"
    if not contradiction.is_explained:
        raise BlindError(
            f"{seen}: the lens is covered, the camera is upside down, or "
            f"{suspects} is off by more than 10°"
        )
    message = f"{seen}: {suspects} is off by {np.degrees(turn_rad):.1f}° or more"
    stated_rad = max(_TOLERANCE * attitude.error_rad, evidence.tolerance_rad)
    limit_rad = stated_rad + np.radians(evidence.settings.max_attitude_correction_deg)
    if contradiction.is_certain and turn_rad > limit_rad:
        raise ContradictedError(message)

    if attitude.source in ("imu", "odom") and _accelerometer_explains(attitude, evidence):
        raise ContradictedError(message)  # two against one; the accelerometer is a later source

    # The labels may be the ones at fault, so the stated attitude stays possible.
    back_rad = evidence.search(up).rise_rad(attitude.up @ evidence.camera_to_base)
    rise_rad = max(min(contradiction.rise_rad, _MOST_HIDDEN_RISE_RAD), back_rad)
    error_rad = _covering_error_rad(attitude, turn_rad, rise_rad)
    is_expected = turn_rad < stated_rad and error_rad == attitude.error_rad
    if is_expected:
        # Within the stated error, as with a fixed mount, the picture may only bring water nearer.
        return attitude._replace(up=up) if back_rad < evidence.tolerance_rad else None
    # Fog hides the far water and so lowers the horizon: that must not make the ranges longer.
    shortens = search.rise_rad(contradiction.up) > back_rad / 2
    doubts = (*attitude.doubts, message)
    return Attitude(attitude.source, up if shortens else attitude.up, error_rad, doubts)


def _accelerometer_explains(attitude: Attitude, evidence: Evidence) -> bool:
    gravity = evidence.gravity
    if gravity is None or evidence.settings.attitude == "odom":
        return False
    turn_rad = angle_between(gravity.up, attitude.up)
    doubt_rad = evidence.tolerance_rad + _FORCE_TOLERANCE_RAD + 2 * gravity.error_rad
    if not doubt_rad + evidence.motion_tilt_rad(gravity) < turn_rad < _MOST_TILT_RAD:
        return False
    return evidence.search(gravity.up).contradiction(evidence.tolerance_rad) is None


def _corrected_by_accelerometer(
    attitude: Attitude, search: HorizonSearch, evidence: Evidence
) -> Attitude | None:
    gravity = evidence.gravity
    if gravity is None or angle_between(gravity.up, LEVEL) > _MOST_TILT_RAD:
        return None
    allowed_rad = evidence.tolerance_rad + _FORCE_TOLERANCE_RAD
    if attitude.source == "imu" and gravity.misfit_rad < allowed_rad:
        return None  # sample by sample they agree, whatever the gyro says
    turn_rad = angle_between(gravity.up, attitude.up)
    excess_rad = turn_rad - allowed_rad - 2 * gravity.error_rad
    if excess_rad > 0:
        excess_rad -= evidence.motion_tilt_rad(gravity)
    if excess_rad <= 0:
        return None
    rival = evidence.search(gravity.up)
    advantage_rad = _lean_advantage_rad(rival, search)
    if rival.is_contradicted(evidence.tolerance_rad) or advantage_rad < -evidence.tolerance_rad:
        return None  # the picture sides with the orientation, so the boat is accelerating
    message = _contradicts_accelerometer(attitude.source, attitude.up, gravity)
    if excess_rad > _MOST_FORCE_DISAGREEMENT_RAD:
        raise BadSourceError(message)

    # Either may be right, so the error covers the one that is not taken.
    doubts = (*attitude.doubts, message)
    if advantage_rad > evidence.tolerance_rad:
        rise_rad = rival.rise_rad(attitude.up @ evidence.camera_to_base)
        error_rad = _covering_error_rad(attitude, turn_rad, rise_rad)
        return Attitude(attitude.source, gravity.up, error_rad, doubts)
    rise_rad = search.rise_rad(gravity.up @ evidence.camera_to_base)
    return attitude._replace(error_rad=_covering_error_rad(attitude, 0, rise_rad), doubts=doubts)


def _lean_advantage_rad(first: HorizonSearch, second: HorizonSearch) -> float:
    """How much more nearly parallel to the waterline the first one's horizon is."""
    if first.waterline is None or second.waterline is None:
        return 0
    return abs(second.waterline.lean_rad) - abs(first.waterline.lean_rad)


def _covering_error_rad(attitude: Attitude, turn_rad: float, rise_rad: float) -> float:
    """Two of it cover a horizon `rise_rad` higher, and four the correction that was made."""
    return max(attitude.error_rad, rise_rad / 2, turn_rad / 4)


def _contradicts_accelerometer(source: str, up: np.ndarray, gravity: Gravity) -> str:
    degrees = np.degrees(angle_between(up, gravity.up))
    return (
        f"the orientation from {source} is {degrees:.1f}° from the IMU's accelerometer: check that "
        "the driver measures it, in ROS's axes (z up)"
    )


def _name_of(source: str) -> str:
    if source == "fixed":
        return "the level attitude that is assumed without an imu"
    if source == "accelerometer":
        return "the attitude from the imu's accelerometer"
    return f"the attitude from {source}"
