"""What the diagnostics say of the model, of each camera and of the merged scan."""

import math
from collections.abc import Callable

from pansr_core.navigation.faults import NotSetUpError
from pansr_core.pipeline.camera import UNNAMED_LITE, Camera
from pansr_core.pipeline.health import Health
from pansr_core.pipeline.pipeline import Pipeline
from pansr_core.pipeline.status import Level, Status
from pansr_core.pipeline.topics import BOAT

_SILENCE_S = 1.5  # without a frame for this long, the camera counts as silent
_FAULT_SHOWN_S = 5
_MOST_FAILURES_IN_A_ROW = 5


def statuses(
    pipeline: Pipeline, explain_silence: Callable[[str], str], info_topics: dict[str, str]
) -> list[Status]:
    """`explain_silence` and `info_topics` take a camera's name; only the feeder knows these."""
    health = pipeline.health()
    now_s = pipeline.clock.steady_s()
    frames = []
    scans = []
    for name, camera in pipeline.cameras.items():
        prefix = f"{name} ".lstrip()
        counts = _counts(camera, pipeline.inbox.skipped[name])
        frames.append(Status(f"{prefix}camera", *_frames(camera, now_s, explain_silence), counts))
        geometry = {"camera_info_topic": info_topics[name], **_geometry(camera)}
        scans.append(Status(f"{prefix}navigation", *_scans(health[name]), geometry))
    if BOAT not in pipeline.cameras:
        scans.append(Status("navigation", *_merged_scans(health[BOAT]), {}))
    predictor = pipeline.predictor
    model = {
        "model": predictor.card.summary(),
        "device": predictor.runs_on,
        "short_side": predictor.short_side,
        "frames_failed": sum(camera.statistics.failed for camera in pipeline.cameras.values()),
    }
    return [*frames, Status("model", *_model(pipeline, now_s), model), *scans]


def fatal_fault(pipeline: Pipeline) -> str:
    """What only a new process can mend, if anything."""
    each = [camera.statistics for camera in pipeline.cameras.values()]
    # A camera whose frames alone fail, as too large ones may, must not take the others down.
    worked_s = max(statistics.last_processed_s for statistics in each)
    for statistics in each:
        streak = statistics.failures_in_a_row[-_MOST_FAILURES_IN_A_ROW:]
        if len(streak) == _MOST_FAILURES_IN_A_ROW and streak[0].time_s > worked_s:
            return f"{streak[-1].text}, on {len(streak)} frames in a row"
    return ""


def _counts(camera: Camera, skipped: int) -> dict[str, object]:
    statistics = camera.statistics
    return {
        "topic": camera.topic,
        "frames_received": statistics.received,
        "frames_processed": statistics.processed,
        "frames_skipped": skipped,
        "frames_rejected": statistics.rejected,
        **{name: f"{value:.1f}" for name, value in statistics.recent_figures().items()},
    }


def _frames(
    camera: Camera, now_s: float, explain_silence: Callable[[str], str]
) -> tuple[Level, str]:
    statistics = camera.statistics
    rejection = statistics.last_rejection
    is_silent = now_s - statistics.last_received_s > _SILENCE_S
    if rejection and now_s - rejection.time_s < _FAULT_SHOWN_S:
        has_recovered = statistics.last_processed_s > rejection.time_s and not is_silent
        return Level.WARN if has_recovered else Level.ERROR, rejection.text
    if is_silent:
        return Level.ERROR, explain_silence(camera.name)
    if not statistics.received:
        return Level.WARN, f"waiting for the first frame on {camera.topic}"
    return Level.OK, "receiving frames"


def _model(pipeline: Pipeline, now_s: float) -> tuple[Level, str]:
    for camera in pipeline.cameras.values():
        failure = camera.statistics.last_failure
        is_recent = failure and now_s - failure.time_s < _FAULT_SHOWN_S
        if failure and (camera.statistics.failures_in_a_row or is_recent):
            return Level.ERROR, failure.text
    predictor = pipeline.predictor
    warnings = [UNNAMED_LITE] if predictor.is_unnamed_lite else []
    if warnings := warnings + predictor.warnings:
        return Level.WARN, "; ".join(warnings)
    return Level.OK, f"running {predictor.card.name}"


def _scans(health: Health) -> tuple[Level, str]:
    if health.fault:
        level = Level.WARN if isinstance(health.fault, NotSetUpError) else Level.ERROR
        return level, f"no scans: {health.fault}"
    if doubts := health.results[0].navigation.doubts:
        return Level.WARN, f"publishing scans with doubts: {'; '.join(doubts)}"
    return Level.OK, "publishing scans"


def _merged_scans(health: Health) -> tuple[Level, str]:
    if health.fault:
        return Level.ERROR, f"no merged scans: {health.fault}"
    if health.left_out:
        return Level.WARN, f"publishing merged scans without {', '.join(health.left_out)}"
    return Level.OK, "publishing merged scans"


def _geometry(camera: Camera) -> dict[str, object]:
    latest = camera.latest
    if latest is None or latest.navigation.geometry is None:
        return {}
    view = latest.navigation.geometry.view
    return {
        "attitude_source": view.source,
        "usable_range_m": view.usable_range_m,
        "attitude_error_deg": f"{math.degrees(view.error_rad):.2f}",
        "camera_height_m": f"{view.height_m:.2f}",
        "track_frame": latest.navigation.ego.frame or "relative",
    }
