"""What the diagnostics say of the model, of each camera and of the merged scan."""

import math
import time
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus

from pansr_core.navigation.faults import NotSetUpError
from pansr_ros.camera import Camera
from pansr_ros.session import Session

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
_SILENCE_S = 1.5  # without a frame for this long, the camera counts as silent
_FAULT_SHOWN_S = 5


class Status(NamedTuple):
    part: str
    level: bytes
    text: str
    values: dict[str, object]


def verdicts(session: Session) -> list[Status]:
    frames = []
    scans = []
    for camera in session.cameras:
        prefix = f"{camera.name} ".lstrip()
        counts = _counts(session, camera)
        geometry = _geometry(session, camera)
        frames.append(Status(f"{prefix}camera", *_frames(session, camera), counts))
        scans.append(Status(f"{prefix}navigation", *_scans(camera), geometry))
    if session.cameras[0].name:
        scans.append(Status("navigation", *_merged(session, scans), {}))
    model = {
        "model": session.predictor.card.summary(),
        "device": session.predictor.runs_on,
        "short_side": session.predictor.short_side,
        "frames_failed": sum(camera.statistics.failed for camera in session.cameras),
    }
    return [*frames, Status("model", *_model(session), model), *scans]


def _counts(session: Session, camera: Camera) -> dict[str, object]:
    statistics = camera.statistics
    return {
        "topic": camera.pipeline.image_topic,
        "frames_received": statistics.received,
        "frames_processed": statistics.processed,
        "frames_skipped": session.worker.skipped[camera],
        "frames_rejected": statistics.rejected,
        **{name: f"{value:.1f}" for name, value in statistics.recent_figures().items()},
    }


def _frames(session: Session, camera: Camera) -> tuple[bytes, str]:
    statistics = camera.statistics
    now = time.monotonic()
    rejection = statistics.last_rejection
    is_silent = now - statistics.last_received_s > _SILENCE_S
    if rejection and now - rejection.time_s < _FAULT_SHOWN_S:
        has_recovered = statistics.last_processed_s > rejection.time_s and not is_silent
        return WARN if has_recovered else ERROR, rejection.text
    if is_silent:
        return ERROR, session.inputs[camera].why_silent()
    if not statistics.received:
        return WARN, f"waiting for the first frame on {camera.pipeline.image_topic}"
    return OK, "receiving frames"


def _model(session: Session) -> tuple[bytes, str]:
    for statistics in (camera.statistics for camera in session.cameras):
        failure = statistics.last_failure
        is_recent = failure and time.monotonic() - failure.time_s < _FAULT_SHOWN_S
        if failure and (statistics.failures_in_a_row or is_recent):
            return ERROR, failure.text
    if doubt := session.cameras[0].pipeline.model_doubt:
        return WARN, doubt
    return OK, f"running {session.predictor.card.name}"


def _scans(camera: Camera) -> tuple[bytes, str]:
    latest = camera.latest
    if latest is None:
        return ERROR if camera.statistics.failed else WARN, "no scans: no frame has a result yet"
    if fault := latest.navigation.fault:
        return WARN if isinstance(fault, NotSetUpError) else ERROR, f"no scans: {fault}"
    if not camera.steerable():
        return ERROR, "no scans: the newest result is older than max_age_s"
    return OK, "publishing scans"


def _merged(session: Session, scans: list[Status]) -> tuple[bytes, str]:
    blind = [c for c, verdict in zip(session.cameras, scans, strict=True) if verdict.level != OK]
    required = [camera for camera in blind if camera.pipeline.parameters.required]
    if required or len(blind) == len(scans):
        return ERROR, f"no merged scans: none from {', '.join(c.name for c in required or blind)}"
    if blind:
        return WARN, f"publishing merged scans without {', '.join(c.name for c in blind)}"
    return OK, "publishing merged scans"


def _geometry(session: Session, camera: Camera) -> dict[str, object]:
    values: dict[str, object] = {"camera_info_topic": session.sensors.info_topics[camera]}
    if (latest := camera.latest) and latest.navigation.geometry:
        view = latest.navigation.geometry.view
        values["attitude_source"] = view.source
        values["usable_range_m"] = view.usable_range_m
        values["attitude_error_deg"] = f"{math.degrees(view.error_rad):.2f}"
        values["camera_height_m"] = f"{view.height_m:.2f}"
        values["track_frame"] = latest.navigation.ego.frame or "relative"
    return values
