"""Watches ~/healthy of the node named pansr, and stops the boat when it is false or silent."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from pansr_core.errors import PansrError
from pansr_core.pipeline.status import Level, Status
from pansr_core.pipeline.topics import NODE_NAME
from pansr_ros.diagnostics import Diagnostics
from pansr_ros.parameters import declare_fixed_settings
from pansr_ros.watchdog.brake import Brake
from pansr_ros.watchdog.settings import WatchdogSettings
from pansr_ros.watchdog.twist_mux import TwistMuxLock

_TICK_S = 0.1
_REPORT_S = 1.0


class WatchdogNode(Node):
    def __init__(self) -> None:
        super().__init__(f"{NODE_NAME}_watchdog")
        self._settings = declare_fixed_settings(self, WatchdogSettings)
        self._brake = self._make_brake()
        self._heard_s = -math.inf
        self._healthy_s = -math.inf
        self._is_healthy = False
        self._causes: list[str] = []  # from the watched node's diagnostics
        self._reason = ""  # of the last blindness
        self._text: str | None = None
        self._reported_s = -math.inf
        self._health = self.create_subscription(Bool, f"{NODE_NAME}/healthy", self._on_health, 5)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.create_service(Trigger, "~/resume", self._on_resume)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._reason_publisher = self.create_publisher(String, "~/reason", latched)
        self._diagnostics = Diagnostics(self)
        self._started_s = time.monotonic()
        self.create_timer(_TICK_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _make_brake(self) -> Brake:
        if self._settings.stop_by == "twist_mux":
            return TwistMuxLock(self)
        try:
            from pansr_ros.watchdog.mavros import MavrosHold
        except ModuleNotFoundError:
            raise PansrError("stop_by mavros needs the ROS package mavros_msgs") from None
        return MavrosHold(self, self._settings)

    def _on_health(self, message: Bool) -> None:
        self._heard_s = time.monotonic()
        self._is_healthy = message.data
        if message.data:
            self._healthy_s = self._heard_s

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        watched = self._health.topic_name.removeprefix("/").removesuffix("/healthy")
        if own := [status for status in message.status if status.hardware_id == watched]:
            self._causes = [s.message for s in own if s.level != DiagnosticStatus.OK]

    def _on_resume(self, _: Any, response: Any) -> Any:
        if blindness := self._blindness() or ("" if self._is_healthy else "health is false"):
            response.message = f"not resuming: {blindness}"
            return response
        response.success = True
        response.message = self._brake.release() if self._brake.is_engaged else "nothing is stopped"
        return response

    def _blindness(self) -> str:
        """Why the boat must not steer itself now, if so."""
        now_s = time.monotonic()
        timeout_s = self._settings.timeout_s
        if now_s - max(self._healthy_s, self._started_s) <= timeout_s:
            return ""
        if now_s - self._heard_s > timeout_s / 2:
            return f"{self._health.topic_name} is silent: the node is not running, or is frozen"
        return "; ".join(["the node is not healthy", *self._causes])

    def _tick(self) -> None:
        blindness = self._blindness()
        self._brake.update(bool(blindness), has_seen=self._healthy_s > -math.inf)
        self._reason = blindness or (self._reason if self._brake.is_engaged else "")
        parts = [self._brake.describe(), self._reason]
        if self._brake.is_engaged and not blindness:
            parts.append(f"it sees again: call {self.resolve_service_name('~/resume')} to go on")
        text = "; ".join(filter(None, parts))

        has_changed = text != self._text
        self._text = text
        if has_changed:
            self._reason_publisher.publish(String(data=text))
        if has_changed or time.monotonic() - self._reported_s >= _REPORT_S:
            self._reported_s = time.monotonic()
            level = Level.ERROR if self._brake.is_engaged else Level.WARN if text else Level.OK
            self._diagnostics.publish([Status("brake", level, text or "watching", {})])
