"""The camera's angles and time offset: first roughly from any waterline, then from far ones."""

from typing import NamedTuple

import numpy as np

from pansr_core.calibration.estimate import UndeterminedError
from pansr_core.calibration.findings import Findings, judged
from pansr_core.calibration.horizon_fit import Horizon, fit_horizon
from pansr_core.calibration.motion import Motion
from pansr_core.calibration.rays import rpy_of, unit
from pansr_core.calibration.recording import Recording
from pansr_core.calibration.shore import dips_by_looks
from pansr_core.calibration.tilt import LEAST_HORIZONS, Tilt, fit_tilt
from pansr_core.calibration.timing import find_alignment
from pansr_core.calibration.views import Views, far_horizons
from pansr_core.navigation.geometry.poses import (
    OPTICAL_TO_BODY,
    angle_between,
    levelling,
    rotation_of,
)

_OFFSET_LIMIT_S = 0.025
_YAW_LIMIT_DEG = 3
_MOST_CORRECTION_DEG = 20  # of a mount that was given
_MORE_ROCKING = "record for longer, with the boat rolling and pitching by a degree or more"
_NO_HORIZON = (
    "neither the horizon nor a far shore is in view. Record in open water, heading for the "
    "horizon or for land at least 300 m away, with odometry to measure how far it is"
)


class Orientation(NamedTuple):
    findings: Findings
    tilt: Tilt | None  # None unless roll and pitch are determined
    horizons: dict[int, Horizon]  # by keyframe


def rough_horizons(recording: Recording, pixel_rad: float) -> dict[int, Horizon]:
    """By keyframe: the straight waterlines, however near. They show rocking, but not the mount."""
    horizons = {}
    for number, keyframe in enumerate(recording.keyframes):
        dips = dips_by_looks(keyframe.waterline, 1, pixel_rad)
        dips = dips._replace(doubts_rad=np.minimum(dips.doubts_rad, 0.1))
        if horizon := fit_horizon(keyframe.waterline, dips, np.inf, pixel_rad):
            horizons[number] = horizon
    return horizons


def find_offset_and_yaw(
    recording: Recording,
    motion: Motion,
    rough: dict[int, Horizon],
    findings: Findings,
    has_mount: bool,
) -> tuple[Findings, np.ndarray]:
    """Also gives a rough roll, pitch and yaw [3] in radians, for `find_tilt` to start from."""
    level = levelling(motion.usual_up)
    rpy_rad = findings.rpy_rad
    if len(rough) >= LEAST_HORIZONS:
        rpy_rad = _rough_rpy(level, rough, findings)
    try:
        alignment = find_alignment(recording, motion, rough, rpy_rad)
    except UndeterminedError as error:
        return findings.undetermined(error, "offset", "yaw"), rpy_rad

    turn = level.T @ rotation_of(0, 0, alignment.yaw_rad.value) @ level
    turned_rad = rpy_of(turn @ rotation_of(*rpy_rad))
    # The same turn of the circle as the given yaw, so that the two can be compared.
    yaw_rad = np.unwrap([findings.rpy_rad[2], turned_rad[2]])[1]
    yaw_deg = alignment.yaw_rad._replace(value=yaw_rad).in_degrees()
    findings = findings._replace(
        offset=judged(findings.offset, alignment.offset_s, _OFFSET_LIMIT_S, _MORE_ROCKING),
        yaw=judged(findings.yaw, yaw_deg, _YAW_LIMIT_DEG, _MORE_ROCKING, keeps_given=True),
    )
    turn_deg = abs(np.degrees(alignment.yaw_rad.value))
    if has_mount and findings.yaw.is_taken and turn_deg > _MOST_CORRECTION_DEG:
        # If the IMU's mount is the wrong one, turning the camera would turn every bearing.
        advice = f"the camera's and the IMU's mounts disagree by {turn_deg:.0f}°: correct one"
        findings = findings.undetermined(advice, "yaw")
    start_rad = turned_rad if findings.yaw.is_taken else rpy_rad
    return findings, np.array([*start_rad[:2], findings.rpy_rad[2]])


def _rough_rpy(level: np.ndarray, rough: dict[int, Horizon], findings: Findings) -> np.ndarray:
    """With the given yaw. `level` is the carrier's usual roll and pitch."""
    camera_up = unit(np.median([horizon.up for horizon in rough.values()], axis=0))
    heading_rad = rpy_of(level @ rotation_of(*findings.rpy_rad))[2]
    camera = rotation_of(0, 0, heading_rad) @ levelling(OPTICAL_TO_BODY @ camera_up)
    return np.array([*rpy_of(level.T @ camera)[:2], findings.rpy_rad[2]])


def find_tilt(
    recording: Recording,
    motion: Motion,
    findings: Findings,
    start_rad: np.ndarray,
    height_m: float,
    pixel_rad: float,
    has_mount: bool,
) -> Orientation:
    views = Views.of(recording, motion, start_rad, findings.offset_s)
    try:
        if np.count_nonzero(np.isfinite(views.carrier_ups[:, 0])) < LEAST_HORIZONS:
            raise UndeterminedError(
                f"too few frames have an attitude from {motion.source}: record for half a minute "
                "or more, with the camera and the IMU on one clock"
            )
        is_measured = motion.source != "fixed"
        horizons = far_horizons(recording, views, height_m, pixel_rad, is_measured)
        if len(horizons) < LEAST_HORIZONS:
            raise UndeterminedError(_NO_HORIZON)
        carrier_ups = views.carrier_ups[list(horizons)]
        tilt = fit_tilt(list(horizons.values()), carrier_ups, start_rad, pixel_rad, is_measured)
        # A model finds water at the bottom of a picture, even of one that is upside down.
        if has_mount and findings.offset.advice and _is_far_off(tilt, findings):
            raise UndeterminedError(
                f"the horizon is over {_MOST_CORRECTION_DEG}° from where the mount puts it, and "
                "no rocking confirms that: check that the picture is upright, and record in waves"
            )
    except UndeterminedError as error:
        findings = findings.undetermined(error, "roll", "pitch")
        yaw_advice = findings.yaw.advice or "it takes roll and pitch first"
        return Orientation(findings.undetermined(yaw_advice, "yaw"), None, {})
    findings = findings._replace(
        roll=findings.roll._replace(estimate=tilt.roll_rad.in_degrees(), is_taken=True),
        pitch=findings.pitch._replace(estimate=tilt.pitch_rad.in_degrees(), is_taken=True),
    )
    return Orientation(findings, tilt, horizons)


def _is_far_off(tilt: Tilt, findings: Findings) -> bool:
    found_up = rotation_of(tilt.roll_rad.value, tilt.pitch_rad.value, 0)[2]
    given_up = rotation_of(*findings.rpy_rad)[2]
    return bool(np.degrees(angle_between(found_up, given_up)) > _MOST_CORRECTION_DEG)
