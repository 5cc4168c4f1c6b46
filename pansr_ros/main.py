"""Runs a node until Ctrl-C or SIGTERM."""

import os
import signal
import sys
import traceback
from collections.abc import Callable

import rclpy
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from pansr_core.errors import PansrError
from pansr_core.support.allocator import share_one_heap


def _run_pansr() -> None:
    from pansr_ros.node import PansrNode

    _on_signals(_interrupt_once)
    node = PansrNode()
    try:
        if node.parameters.shared.autostart:
            node.trigger_configure()
            if node.trigger_activate() != TransitionCallbackReturn.SUCCESS:
                raise SystemExit(1)
        rclpy.spin(node)
    finally:
        node.destroy_node()


def _run_watchdog() -> None:
    from pansr_ros.watchdog.node import WatchdogNode

    _on_signals(_interrupt_once)
    rclpy.spin(WatchdogNode())


def main() -> None:
    _run("pansr", _run_pansr)


def watchdog_main() -> None:
    _run("pansr_watchdog", _run_watchdog)


def _run(name: str, run: Callable[[], None]) -> None:
    # An import may swallow an exception, and there is nothing to clean up yet.
    _on_signals(lambda *_: os._exit(0))
    share_one_heap()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    status = 1
    try:
        run()
    except KeyboardInterrupt:
        status = 0
    except PansrError as error:
        get_logger(name).error(str(error))
    except ModuleNotFoundError as error:
        get_logger(name).error(
            f"{sys.executable} has no module {error.name}: "
            "install the Python requirements and activate their environment, as the README says"
        )
    except Exception:
        traceback.print_exc()
    finally:
        rclpy.try_shutdown()
        os._exit(status)  # another thread may be deep in a slow frame, which cannot be interrupted


def _on_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C under `ros2 launch` arrives twice, and the second must not break the shutdown."""
    _on_signals(signal.SIG_IGN)
    raise KeyboardInterrupt
