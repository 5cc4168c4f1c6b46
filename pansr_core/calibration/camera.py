"""One camera's calibration: each value in turn, as far as the recording determines it."""

import math
from typing import NamedTuple

import numpy as np

from pansr_core.calibration.estimate import Estimate, UndeterminedError
from pansr_core.calibration.findings import Findings, judged
from pansr_core.calibration.height import KnownDistance, height_by_distance, height_by_passing
from pansr_core.calibration.horizon_fit import Horizon
from pansr_core.calibration.motion import Motion, find_motion
from pansr_core.calibration.mounting import Mounting
from pansr_core.calibration.orientation import (
    Orientation,
    find_offset_and_yaw,
    find_tilt,
    rough_horizons,
)
from pansr_core.calibration.own_boat import find_own_boat
from pansr_core.calibration.passed_things import ADVICE, Errors
from pansr_core.calibration.rays import values_at
from pansr_core.calibration.recording import Recording
from pansr_core.calibration.views import Views
from pansr_core.pipeline.parameters import Parameters

_USUAL_HEIGHT_M = 2.0  # for a shore's dip, where the height is not known
_HEIGHT_LIMIT = 0.2  # as a share of the height
_UNKNOWN_YAW_RAD = np.radians(6)
_HEADING_ERROR_RAD = np.radians(1)  # between the odometry's heading and its course


class CameraCalibration(NamedTuple):
    recording: Recording
    mounting: Mounting
    motion: Motion | None
    findings: Findings
    own_boat: np.ndarray | None  # [h, w] bool, reduced; None if not determined
    own_boat_advice: str
    horizons: dict[int, Horizon]  # by keyframe
    measured_point: tuple[int, np.ndarray] | None = None  # of --distance: keyframe, fractions_xy
    shore_doubt_rad: float = 0  # how far below the horizon the shore that was used may lie


def calibrate_camera(
    recording: Recording,
    mounting: Mounting,
    parameters: Parameters,
    pixel_rad: float,
    distance: KnownDistance | None = None,
) -> CameraCalibration:
    """`pixel_rad` is the angle of one pixel as the model sees the picture."""
    findings = Findings.given(mounting.rpy_rad, parameters.time_offset_s, mounting.height_m)
    motion = None
    try:
        motion = find_motion(recording.log, mounting, parameters.attitude, recording.period_s)
    except UndeterminedError as error:
        findings = findings.undetermined(error, *Findings._fields)

    own_boat = None
    own_boat_advice = ""
    try:
        own_boat = _own_boat(recording, rough_horizons(recording, pixel_rad))
        recording = _without(recording, own_boat)
    except UndeterminedError as error:
        own_boat_advice = str(error)
    result = CameraCalibration(recording, mounting, motion, findings, own_boat, own_boat_advice, {})
    if motion is None:
        return result

    rough = rough_horizons(recording, pixel_rad)
    has_mount = mounting.origin != "nothing"
    findings, start_rad = find_offset_and_yaw(recording, motion, rough, findings, has_mount)
    height_m = mounting.height_m or _USUAL_HEIGHT_M
    # A shore's dip depends on the height, and the height on the pitch.
    for _ in range(2):
        orientation = find_tilt(
            recording, motion, findings, start_rad, height_m, pixel_rad, has_mount
        )
        result = result._replace(
            findings=orientation.findings,
            horizons=orientation.horizons,
            shore_doubt_rad=orientation.tilt.shore_doubt_rad if orientation.tilt else 0,
        )
        result = _with_height(result, motion, orientation, parameters, pixel_rad, distance)
        height_m = result.findings.height.value or height_m
        if not result.findings.height.is_taken:
            break
    return result


def _own_boat(recording: Recording, rough: dict[int, Horizon]) -> np.ndarray:
    features = [recording.features[keyframe.frame] for keyframe in recording.keyframes]
    ups = np.reshape([horizon.up for horizon in rough.values()], (-1, 3))
    places_m = np.reshape([place[:2] for place in recording.log.places.values()], (-1, 2))
    travel_m = 0.0
    if len(places_m):
        travel_m = float(np.linalg.norm(np.ptp(np.percentile(places_m, (15, 85), axis=0), axis=0)))
    return find_own_boat(recording.keyframes, features, ups, travel_m)


def _without(recording: Recording, own_boat: np.ndarray) -> Recording:
    return recording._replace(
        keyframes=[keyframe.without(own_boat) for keyframe in recording.keyframes],
        features=[f.where(~values_at(own_boat, f.fractions_xy)) for f in recording.features],
    )


def _with_height(
    result: CameraCalibration,
    motion: Motion,
    orientation: Orientation,
    parameters: Parameters,
    pixel_rad: float,
    distance: KnownDistance | None,
) -> CameraCalibration:
    recording = result.recording
    findings = result.findings
    views = Views.of(recording, motion, findings.rpy_rad, findings.offset_s)
    try:
        # Angles from a parameter file are trusted for a distance measured at the quay.
        if distance and (orientation.tilt or result.mounting.origin == "parameters"):
            number = distance.keyframe_in(recording)
            up, error_rad = _vertical(number, views, orientation, parameters)
            error_rad = math.hypot(error_rad, 2 * pixel_rad)
            keyframe = recording.keyframes[number]
            estimate, point_xy = height_by_distance(
                keyframe, recording.lens, up, distance, error_rad
            )
            result = result._replace(measured_point=(number, point_xy))
        else:
            estimate = _by_passing(recording, views, orientation, pixel_rad)
    except UndeterminedError as error:
        return result._replace(findings=findings.undetermined(error, "height"))
    limit_m = _HEIGHT_LIMIT * estimate.value
    advice = "measure to a nearer thing" if distance else ADVICE
    height = judged(findings.height, estimate, limit_m, advice, keeps_given=not distance)
    return result._replace(findings=findings._replace(height=height))


def _vertical(
    number: int, views: Views, orientation: Orientation, parameters: Parameters
) -> tuple[np.ndarray, float]:
    """In one keyframe's optical frame, with its uncertainty in radians."""
    tilt = orientation.tilt
    if tilt and number in orientation.horizons:
        return orientation.horizons[number].up, tilt.pitch_rad.uncertainty
    up = views.camera_to_world[number, 2]
    if np.isnan(up).any():
        raise UndeterminedError("the attitude does not cover that frame: choose --distance-at")
    if tilt:
        return up, math.hypot(tilt.pitch_rad.uncertainty, 2 * tilt.scatter_rad)
    return up, 2 * math.radians(parameters.attitude_error_deg)


def _by_passing(
    recording: Recording, views: Views, orientation: Orientation, pixel_rad: float
) -> Estimate:
    tilt = orientation.tilt
    if tilt is None:
        raise UndeterminedError("it takes roll and pitch first")
    yaw = orientation.findings.yaw
    yaw_rad = math.radians(yaw.estimate.uncertainty) if yaw.estimate else _UNKNOWN_YAW_RAD
    errors = Errors(
        pixel_rad=math.hypot(pixel_rad, tilt.scatter_rad),
        tilt_rad=math.hypot(tilt.pitch_rad.uncertainty / 2, 1.5 * pixel_rad),
        yaw_rad=math.hypot(yaw_rad / 2, _HEADING_ERROR_RAD),
    )
    return height_by_passing(recording, views, errors)
