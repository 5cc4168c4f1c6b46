"""The launch file and the node under the real ROS command line, where there is one."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager

import needs_ros  # noqa: F401
import pytest
from sensor_msgs.msg import CompressedImage

from pansr_core.pipeline.parameters import Parameters
from pansr_ros.harness.node_harness import running

pytest.importorskip("ros2launch", reason="the ROS wheels have no ros2 command")


@contextmanager
def launched(*arguments):
    with running(["ros2", "launch", "pansr_ros", "pansr.launch.py", *arguments], []) as harness:
        yield harness


def ros2(*words):
    pytest.importorskip(f"ros2{words[0]}")
    command = ["ros2", *words[:2], "--no-daemon", "--spin-time", "1.5", *words[2:]]
    for _ in range(5):  # without its daemon, the command does not always discover the node in time
        printed = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60
        ).stdout
        if "Node not found" not in printed:
            break
    return printed


def kill_node(capfd):
    pid = re.search(r"pansr_node.*started with pid \[(\d+)", capfd.readouterr().out)[1]
    os.kill(int(pid), signal.SIGKILL)


def test_every_parameter_is_a_described_argument():
    command = ["ros2", "launch", "pansr_ros", "pansr.launch.py", "--show-args"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for name, field in Parameters.model_fields.items():
        assert f"'{name}':" in printed and (name == "cameras" or field.description in printed)


def test_every_argument_takes_effect_and_a_killed_node_returns(tmp_path, capfd):
    (tmp_path / "my boat.yaml").write_text(
        "/**/pansr: {ros__parameters: {max_rate_hz: 3, model: x}}"
    )
    topics = {
        "image": "/eye/image_raw",
        "imu": "/my/imu",
        "odom": "/my/odom",
        "scan_frd": "/my/send",
        "camera_info": "/my/info",
        "points": "/my/points",
        "tf": "tf",
        "tf_static": "tf_static",
    }
    others = {
        "namespace": "boat",
        "model": "lite",
        "device": "cpu",
        "image_transport": "compressed",
        "use_sim_time": "true",
        "camera_xyz_m": "[1, 0, 2.5]",
        "max_range_m": "80",
        "level_frame": "007",
        "own_boat_polygon": "[[0.3, 1], [0.5, 0.8], [0.7, 1]]",
        "watchdog": "twist_mux",
    }
    others["params_file"] = tmp_path / "my boat.yaml"
    with launched(*(f"{name}:={value}" for name, value in (topics | others).items())) as harness:
        harness.add_camera("/eye/image_raw/compressed", kind=CompressedImage)
        read = ("/my/imu", "/my/odom", "/my/info", "/my/points", "/boat/tf_static", "/clock")
        assert all(map(harness.node.count_subscribers, read))
        written = ("/boat/tf", "/boat/pansr_watchdog/lock")
        harness.wait_for(lambda: all(map(harness.node.count_publishers, written)), "the watchdog")
        assert "[1.0, 0.0, 2.5]" in ros2("param", "get", "/boat/pansr", "camera_xyz_m")
        assert "String value is: 007" in ros2("param", "get", "/boat/pansr", "level_frame")
        assert all(map(harness.node.count_publishers, ("/my/send", "/boat/pansr/obstacles")))
        assert "3.0" in ros2("param", "get", "/boat/pansr", "max_rate_hz")
        assert "successful" in ros2("param", "set", "/boat/pansr", "min_confidence", "0.5")
        assert "deactivate the node" in ros2("param", "set", "/boat/pansr", "device", "auto")
        assert "threshold: 0.5" in ros2("topic", "echo", "--once", "/boat/pansr/label_info")
        assert "successful" in ros2("lifecycle", "set", "/boat/pansr", "deactivate")
        assert "inactive" in ros2("lifecycle", "get", "/boat/pansr")

        kill_node(capfd)
        harness.wait_for(lambda: "running lite" in "".join(capfd.readouterr()), "a new process")


def test_several_cameras_and_no_respawn(capfd):
    with launched(
        "model:=lite", "cameras:=bow=/a/image_raw, port", "respawn:=false", "port.max_rate_hz:=2"
    ) as harness:
        for topic in ("/a/image_raw", "/port/image"):
            harness.add_camera(topic)
        assert all(map(harness.node.count_subscribers, ("/a/camera_info", "/port/camera_info")))
        assert harness.node.count_publishers("/pansr/port/scan")
        assert "2.0" in ros2("param", "get", "/pansr", "port.max_rate_hz")
        kill_node(capfd)
        harness.process.wait(60)
