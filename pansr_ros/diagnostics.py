"""/diagnostics, and the same problems in the log."""

import math
import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from pansr_core.errors import without_figures
from pansr_core.navigation.faults import NotSetUpError
from pansr_ros.session import Session

_SILENCE_S = 1.5  # without a frame for this long, the camera counts as silent
_FAULT_SHOWN_S = 5
_LOG_AGAIN_S = 30
_Verdict = tuple[bytes, str]


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged_at: dict[str, float] = {}

    def publish(self, session: Session | None) -> None:
        if session is None:
            statuses = [
                self._status("model", (DiagnosticStatus.WARN, "the node is not active"), {})
            ]
        else:
            statistics, predictor = session.statistics, session.pipeline.predictor
            camera = {
                "topic": session.camera.topic,
                "frames_received": statistics.received,
                "frames_processed": statistics.processed,
                "frames_skipped": session.worker.skipped,
                "frames_rejected": statistics.rejected,
                **{name: f"{value:.1f}" for name, value in statistics.recent_figures().items()},
            }
            model = {
                "model": predictor.card.summary(),
                "device": predictor.runs_on,
                "short_side": predictor.short_side,
                "frames_failed": statistics.failed,
            }
            statuses = [
                self._status("camera", _camera_verdict(session), camera),
                self._status("model", _model_verdict(session), model),
                self._status("navigation", _navigation_verdict(session), _geometry(session)),
            ]
        message = DiagnosticArray(status=statuses)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _status(
        self, part: str, verdict: _Verdict, values: Mapping[str, object]
    ) -> DiagnosticStatus:
        level, text = verdict
        now, kind = time.monotonic(), without_figures(text)
        self._logged_at = {t: at for t, at in self._logged_at.items() if now - at < _LOG_AGAIN_S}
        if level != DiagnosticStatus.OK and kind not in self._logged_at:
            self._logged_at[kind] = now
            if level == DiagnosticStatus.ERROR:
                self._node.get_logger().error(text)
            else:
                self._node.get_logger().warning(text)
        name = self._node.get_fully_qualified_name().removeprefix("/")
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        return DiagnosticStatus(
            level=level, name=f"{name}: {part}", message=text, hardware_id=name, values=pairs
        )


def _camera_verdict(session: Session) -> _Verdict:
    statistics, now = session.statistics, time.monotonic()
    rejection = statistics.last_rejection
    is_silent = now - statistics.last_received_s > _SILENCE_S
    if rejection and now - rejection.time_s < _FAULT_SHOWN_S:
        has_recovered = statistics.last_processed_s > rejection.time_s and not is_silent
        return DiagnosticStatus.WARN if has_recovered else DiagnosticStatus.ERROR, rejection.text
    if is_silent:
        return DiagnosticStatus.ERROR, session.camera.why_silent()
    if not statistics.received:
        return DiagnosticStatus.WARN, f"waiting for the first frame on {session.camera.topic}"
    return DiagnosticStatus.OK, "receiving frames"


def _model_verdict(session: Session) -> _Verdict:
    failure = session.statistics.last_failure
    if failure and (
        session.statistics.failed_in_a_row or time.monotonic() - failure.time_s < _FAULT_SHOWN_S
    ):
        return DiagnosticStatus.ERROR, failure.text
    if session.pipeline.model_doubt:
        return DiagnosticStatus.WARN, session.pipeline.model_doubt
    return DiagnosticStatus.OK, f"running {session.pipeline.predictor.card.name}"


def _navigation_verdict(session: Session) -> _Verdict:
    latest = session.latest
    if latest is None:
        level = DiagnosticStatus.ERROR if session.statistics.failed else DiagnosticStatus.WARN
        return level, "no scans: no frame has a result yet"
    if fault := latest.navigation.fault:
        level = (
            DiagnosticStatus.WARN if isinstance(fault, NotSetUpError) else DiagnosticStatus.ERROR
        )
        return level, f"no scans: {fault}"
    if not session.is_fresh(latest):
        return DiagnosticStatus.ERROR, "no scans: the newest result is older than max_age_s"
    return DiagnosticStatus.OK, "publishing scans"


def _geometry(session: Session) -> dict[str, object]:
    values: dict[str, object] = {"camera_info_topic": session.sensors.info_topic}
    if (latest := session.latest) and latest.navigation.geometry:
        view = latest.navigation.geometry.view
        values["attitude_source"], values["usable_range_m"] = view.source, view.usable_range_m
        values["attitude_error_deg"] = f"{math.degrees(view.error_rad):.2f}"
        values["camera_height_m"] = f"{view.height_m:.2f}"
        values["track_frame"] = latest.navigation.platform.frame or "relative"
    return values
