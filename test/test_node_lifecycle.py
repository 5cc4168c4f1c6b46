"""Starting and stopping the installed node."""

import signal
import subprocess

import cv2
import needs_ros  # noqa: F401
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from node_calls import change_state, set_parameter, status
from sensor_msgs.msg import CompressedImage

from pansr_ros.rig import node_command, running_node, stay_on_loopback


def test_lifecycle_by_hand_with_compressed_images(harbour):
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
            assert len(rig.process_frame(frame)["obstacles"].obstacles) == 4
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
