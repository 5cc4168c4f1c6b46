"""Runs the node until Ctrl-C or SIGTERM."""

import os
import signal
import sys

import rclpy
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from pansr_core.errors import PansrError


def _run() -> int:
    try:
        from pansr_ros.node import PansrNode
    except ModuleNotFoundError as error:
        raise PansrError(
            f"{sys.executable} has no module {error.name}: "
            "install the Python requirements and activate their environment, as the README says"
        ) from None

    node = PansrNode()
    try:
        if node.parameters.autostart:
            node.trigger_configure()
            if node.trigger_activate() != TransitionCallbackReturn.SUCCESS:
                return 1
        rclpy.spin(node)
        return 0
    finally:
        node.destroy_node()


def main() -> None:
    # Python's own handler, unlike rclpy's, also interrupts a model's download.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt_once)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        status = _run()
    except KeyboardInterrupt:
        status = 0
    except PansrError as error:
        get_logger("pansr").error(str(error))
        status = 1
    rclpy.try_shutdown()
    os._exit(status)  # the worker may be deep in a slow frame, which cannot be interrupted


def _interrupt_once(*_: object) -> None:
    """Ctrl-C under `ros2 launch` arrives twice, and the second must not break the shutdown."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
