"""Starting and stopping the installed node."""

import signal
import subprocess

import cv2
import needs_ros  # noqa: F401
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from node_calls import change_state, set_parameter, status
from sensor_msgs.msg import CompressedImage

from pansr_core.simulation.scenarios import harbour_boat
from pansr_ros.rig import node_command, running_node, stay_on_loopback
from pansr_ros.simulated_boat import SimulatedBoat


def test_lifecycle_by_hand_with_compressed_images(harbour, lite):
    with running_node({"device": "cpu", "autostart": False}) as rig:
        status(rig, "model", lambda s: "not active" in s.message)
        assert set_parameter(rig, "image_transport", "compressed").successful
        for steps in (
            ["configure", "activate"],
            ["deactivate", "cleanup", "configure", "activate"],
        ):
            assert all(change_state(rig, step) for step in steps)
            rig.start_camera(kind=CompressedImage, suffix="/compressed")
            data = cv2.imencode(".png", harbour.rgb[..., ::-1])[1].tobytes()
            frame = CompressedImage(header=rig.header(), data=data)
            assert len(rig.process_frame(frame)["obstacles"].obstacles) == len(
                lite(harbour.rgb).obstacles
            )
        report, _ = status(rig, "model")
        assert report.level == DiagnosticStatus.WARN and "auto chose lite" in report.message
        rig.process.send_signal(signal.SIGINT)
        assert rig.process.wait(30) == 0


@pytest.mark.parametrize(
    ("parameters", "named"),
    [({"model": "/no/such.safetensors"}, "no model"), ({"modle": "lite"}, "did you mean 'model'")],
)
def test_a_node_that_cannot_start_says_why_and_fails(parameters, named):
    stay_on_loopback()
    result = subprocess.run(node_command(parameters), capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and named in result.stderr and "Traceback" not in result.stderr


def test_lite_is_not_steered_by_until_it_is_named(harbour):
    parameters = {"device": "cpu", "use_sim_time": True, "max_age_s": 30}
    with running_node(parameters, ["obstacles", "scan", "healthy"]) as rig:
        simulated = SimulatedBoat(rig)
        for time_s in (0, 0.2):
            results = rig.process_frame(
                simulated.picture(time_s, harbour.rgb, harbour_boat(time_s))
            )
        assert results["obstacles"].level_frame_id and results["obstacles"].obstacles
        status(rig, "navigation", lambda s: "auto chose lite" in s.message)
        assert not rig.received["scan"] and {m.data for m in rig.received["healthy"]} == {False}

        assert change_state(rig, "deactivate") and set_parameter(rig, "model", "lite").successful
        assert change_state(rig, "activate")
        # Its mounts and its last calibration were sent once, before this activation.
        rig.start_camera()
        rig.process_frame(simulated.picture(0.4, harbour.rgb), ["scan"])
