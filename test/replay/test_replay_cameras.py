"""A replay takes a bag as the boat's drivers left it: several cameras, namespaces, video."""

import json

import numpy as np
import pytest
from feeding import START_NS, stamped
from rosbags.highlevel import AnyReader
from video_packets import packets

from pansr_core.bags.reader import DEPTH_IMAGE
from pansr_core.bags.topics import Topics, assign_cameras, choose_topics, transform_topics
from pansr_core.bags.writer import make, new_bag
from pansr_core.errors import PansrError
from pansr_core.messages.basics import image_message
from pansr_core.simulation.messages import mounts_message, sensor_messages
from pansr_core.simulation.scenarios import harbour_boat, harbour_frame

IMAGE = "sensor_msgs/Image"
INFO = "sensor_msgs/CameraInfo"


def test_a_namespaced_video_that_is_joined_between_key_frames(pansr, tmp_path):
    pictures = [harbour_frame(number / 10, 512, 384).rgb for number in range(6)]
    with new_bag(tmp_path / "in") as bag:
        bag.write("/wamv/tf", START_NS, mounts_message(make, "optical"))
        for number, data in packets(pictures, "h265", key_every=3)[1:]:
            header = stamped(number / 10)
            messages = sensor_messages(make, header, harbour_boat(number / 10), (384, 512))
            messages["/camera/image/ffmpeg"] = make(
                "ffmpeg_image_transport_msgs/FFMPEGPacket",
                header=header,
                encoding="hevc;yuv420p;bgr8",
                data=np.frombuffer(data, np.uint8),
            )
            for topic, message in messages.items():
                bag.write(f"/wamv{topic}", START_NS + number * 10**8, message)
    status, printed = pansr("replay", tmp_path / "in", "--out", tmp_path, "--model", "lite")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert status == 0 and "waiting for a key frame" in printed
    assert (summary["frames_with_scan"], summary["frames_rejected"]) == (3, 2)


def test_a_dropout_shows_with_its_cause_and_years_of_silence_take_no_time(pansr, harbour, tmp_path):
    with new_bag(tmp_path / "in") as bag:
        bag.write("/tf_static", START_NS, mounts_message(make, "optical"))
        for time_s in (*np.arange(0, 4.05, 0.1), 10**8):
            header = stamped(time_s)
            messages = sensor_messages(make, header, harbour_boat(0)._replace(time_s=0), (480, 640))
            if round(time_s, 1) in (0, 3.5):
                messages["/camera/image"] = image_message(make, header, harbour.rgb)
            for topic, message in messages.items():
                bag.write(topic, START_NS + round(time_s * 1e9), message)
    options = ("--model", "lite", "--set", "frozen_after_s=0")
    assert pansr("replay", tmp_path / "in", "--out", tmp_path, *options)[0] == 0
    first, last = json.loads((tmp_path / "summary.json").read_text())["blind_spells"]
    assert (first["start_s"], first["end_s"], last["start_s"]) == pytest.approx((1.2, 3.6, 4.6))
    assert "camera: no frames on /camera/image" in first["causes"]
    with AnyReader([tmp_path / "bag"]) as reader:
        healthy = [c for c in reader.connections if c.topic == "/pansr/healthy"]
        assert 20 < healthy[0].msgcount < 100


def test_cameras_are_found_by_their_names_or_asked_for():
    kinds = {
        "/boat/bow_cam/image": IMAGE,
        "/boat/bow_cam/camera_info": INFO,
        "/boat/port_cam/image/compressed": "sensor_msgs/CompressedImage",
    }
    found = assign_cameras(kinds, ["bow", "port", "aft"], Topics())
    assert {name: topics[:2] for name, topics in found.items()} == {
        "bow": ("/boat/bow_cam/image", "/boat/bow_cam/camera_info"),
        "port": ("/boat/port_cam/image/compressed", ""),
    }
    assert list(assign_cameras(kinds, None, Topics())) == ["bow", "port"]
    with pytest.raises(PansrError, match=r"--set left\.image_topic=TOPIC"):
        assign_cameras(kinds, ["bow", "left"], Topics())
    named = assign_cameras(kinds, ["bow", "left"], Topics(), {"left": "/boat/port_cam/image"})
    assert named["left"].image == "/boat/port_cam/image/compressed"


def test_a_robots_own_sensors_are_found_among_anothers():
    robot = {
        "/rgb/image": IMAGE,
        "/rgb/camera_info": INFO,
        "/depth/image": DEPTH_IMAGE,
        "/depth/camera_info": INFO,
        "/imu": "sensor_msgs/Imu",
        "/lidar": "sensor_msgs/PointCloud2",
        "/pansr/costmap/points": "sensor_msgs/PointCloud2",
        "/tf_static": "tf2_msgs/TFMessage",
    }
    kinds = {f"/{name}{topic}": kind for name in "ab" for topic, kind in robot.items()}
    expected = (
        "/rgb/image",
        "/rgb/camera_info",
        "/imu",
        "",
        "/lidar",
        "/depth/image",
        "/depth/camera_info",
    )
    assert choose_topics(kinds, Topics("/b/rgb/image")) == tuple(t and f"/b{t}" for t in expected)
    assert transform_topics(kinds, "/b/rgb/image") == {"/b/tf_static": "/tf_static"}
