"""/diagnostics, and the same problems in the log."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.duration import Duration
from rclpy.node import Node

from pansr_core.errors import without_figures
from pansr_core.pipeline.status import Level, Status

_LOG_AGAIN_S = 30


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged_at: dict[tuple[str, str], float] = {}

    def publish_fault(self, text: str) -> None:
        """It is always logged, and waited for, as the process may be about to end."""
        self._logged_at.clear()
        self.publish([Status("model", Level.ERROR, text, {})])
        self._publisher.wait_for_all_acked(Duration(seconds=0.5))

    def publish(self, statuses: list[Status]) -> None:
        name = self._node.get_fully_qualified_name().removeprefix("/")
        message = DiagnosticArray()
        message.header.stamp = self._node.get_clock().now().to_msg()
        for part, level, text, values in statuses:
            if level != Level.OK:
                self._log(part, level, text)
            pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
            message.status.append(
                DiagnosticStatus(
                    level=bytes([level]),
                    name=f"{name}: {part}",
                    message=text,
                    hardware_id=name,
                    values=pairs,
                )
            )
        self._publisher.publish(message)

    def _log(self, part: str, level: Level, text: str) -> None:
        now = time.monotonic()
        kind = (part, without_figures(text))
        self._logged_at = {k: at for k, at in self._logged_at.items() if now - at < _LOG_AGAIN_S}
        if kind not in self._logged_at:
            self._logged_at[kind] = now
            if level == Level.ERROR:
                self._node.get_logger().error(f"{part}: {text}")
            else:
                self._node.get_logger().warning(f"{part}: {text}")
