"""Starting and stopping the installed node."""

import signal
import subprocess

import needs_ros  # noqa: F401
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from node_calls import set_parameter, status
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from pansr_core.simulation.scenarios import harbour_boat
from pansr_ros.harness.node_harness import (
    CAMERA_TOPIC,
    node_command,
    running_node,
    stay_on_loopback,
)
from pansr_ros.harness.simulated_boat import SimulatedBoat


def test_transitions_in_any_order_leave_memory_flat(harbour):
    with running_node({"device": "cpu", "autostart": False}, ["obstacles"]) as harness:
        status(harness, "model", lambda s: "not active" in s.message)
        assert not harness.change_state("activate") and not harness.change_state("cleanup")
        assert all(harness.change_state(step) for step in ("configure", "cleanup", "configure"))
        assert set_parameter(harness, "device", "cuda:77").successful
        assert (
            not harness.change_state("activate")
            and set_parameter(harness, "device", "cpu").successful
        )
        active = []
        idle = []
        for number in range(8):
            # This camera is there before the node subscribes, with either reliability.
            reliability = [ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT][number % 2]
            qos = QoSProfile(depth=1, reliability=reliability)
            camera = harness.node.create_publisher(Image, CAMERA_TOPIC, qos)
            assert harness.change_state("activate") and not harness.change_state("configure")
            harness.received["obstacles"].clear()
            while not harness.received["obstacles"]:
                camera.publish(harness.image(harbour.rgb))
                harness.spin(0.2)
            active.append(harness.memory_mb())
            harness.node.destroy_publisher(camera)
            steps = ["deactivate", *["cleanup", "configure"] * (number % 2)]
            assert all(harness.change_state(step) for step in steps)
            idle.append(harness.memory_mb())
        assert min(idle[-3:]) < 1.05 * max(idle[1:3])  # single readings differ by 20 MB
        assert idle[-1] < active[-1] - 10  # the model is freed
        assert harness.change_state("activate")
        report, _ = status(harness, "model", lambda s: "auto chose lite" in s.message)
        assert report.level == DiagnosticStatus.WARN and harness.change_state("active_shutdown")
        harness.process.send_signal(signal.SIGINT)
        assert harness.process.wait(30) == 0


@pytest.mark.parametrize(
    ("parameters", "named"),
    [({"model": "/no/such.safetensors"}, "no model"), ({"modle": "lite"}, "did you mean 'model'")],
)
def test_a_node_that_cannot_start_says_why_in_one_line_and_fails(parameters, named):
    stay_on_loopback()
    result = subprocess.run(node_command(parameters), capture_output=True, text=True, timeout=120)
    errors = [
        line for line in result.stderr.splitlines() if not line.startswith(("[INFO", "[WARN"))
    ]
    assert result.returncode == 1 and len(errors) == 1 and named in errors[0]


def test_lite_is_not_steered_by_until_it_is_named(harbour):
    parameters = {"device": "cpu", "use_sim_time": True, "max_age_s": 30}
    with running_node(parameters, ["obstacles", "scan", "healthy"]) as harness:
        simulated = SimulatedBoat(harness)
        for time_s in (0, 0.2):
            results = harness.process_frame(
                simulated.picture(time_s, harbour.rgb, harbour_boat(time_s))
            )
        assert results["obstacles"].level_frame_id and results["obstacles"].obstacles
        status(harness, "navigation", lambda s: "auto chose lite" in s.message)
        assert not harness.received["scan"] and {m.data for m in harness.received["healthy"]} == {
            False
        }

        assert (
            harness.change_state("deactivate")
            and set_parameter(harness, "model", "lite").successful
        )
        assert harness.change_state("activate")
        # Its mounts and its last calibration were sent once, before this activation.
        harness.start_camera()
        harness.process_frame(simulated.picture(0.4, harbour.rgb), ["scan"])
