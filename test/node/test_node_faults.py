"""The node says what went wrong, and then recovers or ends. It never just goes quiet."""

import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import cv2
import needs_ros  # noqa: F401
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from faulty_node import LOST_DEVICE, STUCK, STUCK_HOLDING_THE_GIL
from node_calls import set_parameter, status
from sensor_msgs.msg import CompressedImage

from pansr_core.errors import PansrError
from pansr_core.simulation.scenarios import harbour_boat
from pansr_ros.harness.node_harness import node_command, running, running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat

SAILING = {"model": "lite", "device": "cpu", "use_sim_time": True, "max_age_s": 60}


@contextmanager
def faulty_node(rgb):
    """Yields the rig, once it has had a scan, and a function that sends a picture of a width."""
    script = Path(__file__).parents[1] / "helpers" / "faulty_node.py"
    with running(node_command(SAILING, script), ["obstacles", "scan", "healthy"]) as harness:
        simulated = SimulatedBoat(harness)
        harness.process_frame(simulated.picture(0, rgb, harbour_boat(0)), ["scan"])
        harness.received["scan"].clear()
        yield (
            harness,
            lambda width: harness.camera.publish(simulated.picture(1, rgb[:, :width].copy())),
        )


def last_words(harness, between=lambda: None):
    with pytest.raises(PansrError, match="the node stopped with status 1"):
        for _ in range(300):
            between()
            harness.spin(0.2)
    assert not harness.received["scan"] and not harness.received["healthy"][-1].data
    report = harness.received["diagnostics"][-1].status[0]
    assert report.level == DiagnosticStatus.ERROR
    return report.message


def test_a_lost_device_is_reported_and_ends_the_process(harbour):
    with faulty_node(harbour.rgb) as (harness, send):
        assert "CUDA error: unspecified launch failure, on 5" in last_words(
            harness, lambda: send(LOST_DEVICE)
        )


def test_a_stuck_worker_is_reported_and_ends_the_process(harbour):
    with faulty_node(harbour.rgb) as (harness, send):
        assert set_parameter(harness, "stuck_after_s", 1).successful
        send(STUCK)
        assert "the worker is stuck" in last_words(harness)


def test_a_process_in_which_python_no_longer_runs_ends(harbour):
    with faulty_node(harbour.rgb) as (harness, send):
        send(STUCK_HOLDING_THE_GIL)
        assert harness.process.wait(60) == 1


def test_a_signal_does_not_wait_for_a_frame_that_never_ends(harbour, capfd):
    with faulty_node(harbour.rgb) as (harness, send):
        send(STUCK)
        harness.wait_for(lambda: "in the slow frame" in capfd.readouterr().out, "the frame")
        harness.process.send_signal(signal.SIGTERM)
        assert harness.process.wait(8) == 0 and "Traceback" not in capfd.readouterr().err


def test_running_out_of_memory_is_reported_and_survived(harbour, capfd):
    with running_node(SAILING | {"image_transport": "compressed"}, ["obstacles"]) as harness:

        def frame(pixels):
            return CompressedImage(
                header=harness.header(), data=cv2.imencode(".png", pixels)[1].tobytes()
            )

        harness.start_camera(kind=CompressedImage, suffix="/compressed")
        harness.process_frame(frame(harbour.rgb))
        used_kb = (
            Path(f"/proc/{harness.process.pid}/status")
            .read_text()
            .partition("VmSize:")[2]
            .split()[0]
        )
        limits = resource.prlimit(harness.process.pid, resource.RLIMIT_AS)
        resource.prlimit(
            harness.process.pid, resource.RLIMIT_AS, (1024 * int(used_kb) + 10**8, limits[1])
        )
        harness.camera.publish(frame(np.zeros((8192, 8192), np.uint8)))
        assert (
            "MemoryError"
            in status(harness, "model", lambda s: s.level == DiagnosticStatus.ERROR)[0].message
        )
        assert status(harness, "navigation")[0].level == DiagnosticStatus.ERROR
        resource.prlimit(harness.process.pid, resource.RLIMIT_AS, limits)
        assert harness.process_frame(frame(harbour.rgb[..., ::-1]))["obstacles"].obstacles
        harness.stop_camera()
        silence = "no frames on /camera/image_raw/compressed, which has"
        status(harness, "camera", lambda s: silence in s.message)
        logged = capfd.readouterr().err
        assert "MemoryError" in logged and silence in logged
