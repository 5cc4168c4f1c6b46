"""The watchdog beside the real node, over DDS: with that node blind, frozen and killed."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import needs_ros  # noqa: F401
import pytest
from ament_index_python import get_package_prefix
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from pansr_core.simulation.scenarios import harbour_boat
from pansr_ros.harness.node_harness import running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat

mavros = pytest.importorskip("mavros_msgs.msg")
SetMode = pytest.importorskip("mavros_msgs.srv").SetMode
SCRIPT = Path(get_package_prefix("pansr_ros"), "lib", "pansr_ros", "pansr_watchdog")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Autopilot:
    """mavros's two interfaces. Its link loses as many requests as `to_lose` says."""

    def __init__(self, node):
        self.mode = "MANUAL"
        self.requests = []
        self.to_lose = 0
        state = node.create_publisher(mavros.State, "/mavros/state", LATCHED)
        node.create_timer(0.1, lambda: state.publish(mavros.State(connected=True, mode=self.mode)))
        node.create_service(SetMode, "/mavros/set_mode", self._set_mode)

    def _set_mode(self, request, response):
        self.requests.append(request.custom_mode)
        self.to_lose -= 1
        response.mode_sent = self.to_lose != 1  # one is refused, and one is sent in vain
        if self.to_lose < 0:
            self.mode = request.custom_mode
        return response


@contextmanager
def watchdog(name):
    arguments = [
        "--ros-args",
        "-r",
        f"__node:={name}",
        "-p",
        f"stop_by:={name}",
        "-p",
        "timeout_s:=1.5",
    ]
    with subprocess.Popen([sys.executable, SCRIPT, *arguments]) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


class Boat:
    def __init__(self, harness, rgb):
        self.harness = harness
        self.autopilot = Autopilot(harness.node)
        self.is_locked = None
        self.reason = ""
        self._rgb = rgb
        self._time_s = 0
        self._simulated = SimulatedBoat(harness)
        node = harness.node
        node.create_subscription(Bool, "/twist_mux/lock", lambda m: self._set(is_locked=m.data), 1)
        node.create_subscription(
            String, "/mavros/reason", lambda m: self._set(reason=m.data), LATCHED
        )
        self._resumers = [
            node.create_client(Trigger, f"/{n}/resume") for n in ("mavros", "twist_mux")
        ]

    def _set(self, **values):
        vars(self).update(values)

    def show(self, is_dark=False):
        self._time_s += 0.1
        rgb = 0 * self._rgb if is_dark else self._rgb
        self.harness.process_frame(self._simulated.picture(self._time_s, rgb, harbour_boat(0)))

    def until(self, condition):
        self.harness.wait_for(condition, "the watchdog", 40)

    def resume(self):
        self.until(lambda: all(client.service_is_ready() for client in self._resumers))
        replies = [client.call_async(Trigger.Request()) for client in self._resumers]
        self.until(lambda: all(reply.done() for reply in replies))
        return [reply.result().success for reply in replies]

    def sail_on(self):
        self.until(lambda: "it sees again" in self.reason)
        self.harness.spin(0.5)
        assert self.autopilot.mode == "HOLD" and self.is_locked  # not by itself
        assert self.resume() == [True, True]
        self.until(lambda: self.autopilot.mode == "AUTO" and not self.is_locked and not self.reason)


def test_a_blind_frozen_or_killed_node_stops_the_boat_until_it_is_told_to_go_on(harbour):
    parameters = {"model": "lite", "device": "cpu", "use_sim_time": True, "max_age_s": 600}
    with (
        running_node(parameters | {"frozen_after_s": 0}, ["obstacles"]) as harness,
        watchdog("mavros"),
        watchdog("twist_mux"),
    ):
        boat = Boat(harness, harbour.rgb)
        autopilot = boat.autopilot
        boat.until(lambda: boat.is_locked and "not healthy" in boat.reason)
        boat.show()
        boat.until(lambda: boat.is_locked is False and not boat.reason)
        assert not autopilot.requests  # a person has been steering

        autopilot.mode = "AUTO"
        autopilot.to_lose = 2
        boat.show(is_dark=True)
        boat.until(lambda: autopilot.mode == "HOLD" and boat.is_locked and "black" in boat.reason)
        assert autopilot.requests[:3] == ["HOLD"] * 3 and boat.resume() == [False, False]
        boat.show()
        boat.sail_on()

        os.kill(harness.process.pid, signal.SIGSTOP)
        try:
            boat.until(
                lambda: autopilot.mode == "HOLD" and boat.is_locked and "silent" in boat.reason
            )
        finally:
            os.kill(harness.process.pid, signal.SIGCONT)
        boat.sail_on()

        harness.process.kill()
        harness.may_have_stopped = True
        boat.until(lambda: autopilot.mode == "HOLD" and boat.is_locked and "silent" in boat.reason)
        autopilot.mode = "MANUAL"
        boat.until(lambda: "holding" not in boat.reason and "asking" not in boat.reason)
        autopilot.requests.clear()
        harness.spin(1.2)
        assert not autopilot.requests  # the pilot is not fought
