import csv
import json
import os
import re
import signal
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from pansr_core.bags.writer import header, make, new_bag
from pansr_core.data.coco_panoptic import write_split
from pansr_core.messages.basics import image_message
from pansr_core.pipeline.pipeline import Pipeline
from pansr_core.simulation.messages import mounts_message, sensor_messages
from pansr_core.simulation.scenarios import harbour_boat, harbour_frame, random_frame

FRAMES = 8
START_NS = 1_700_000_000 * 10**9
LITE = ("--model", "lite", "--device", "cpu")
HOSTILE = "=1+1<script>"


@pytest.fixture(scope="module")
def voyage(tmp_path_factory):
    """Five frames a second, of which one is broken."""
    path = tmp_path_factory.mktemp("bags") / HOSTILE
    with new_bag(path) as bag:
        bag.write("/tf_static", START_NS, mounts_message(make, "optical"))
        for number in range(FRAMES + 1):
            time_ns = START_NS + number * 200_000_000
            stamped = header(time_ns, "optical")
            rgb = harbour_frame(number / 5, 512, 384).rgb
            sensors = sensor_messages(make, stamped, harbour_boat(number / 5), rgb.shape[:2])
            sensors["/odom"].header.frame_id = HOSTILE
            image = image_message(make, stamped, rgb)
            image.encoding = HOSTILE if number == 3 else image.encoding
            for topic, message in {"/camera/image_raw": image, **sensors}.items():
                bag.write(topic, time_ns + 10**7, message)
    return path


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def messages_of(bag):
    """Read by the definitions in the bag itself, as Foxglove does."""
    with AnyReader([bag]) as reader:
        return [
            (c.topic, bytes(data), reader.deserialize(data, c.msgtype))
            for c, _, data in reader.messages()
        ]


def test_everything_is_written_repeatably(pansr, voyage, tmp_path):
    parameters = tmp_path / "boat.yaml"
    parameters.write_text(
        "/**:\n  ros__parameters: {wheels: 4}\n"
        "boat:\n  pansr:\n    ros__parameters: {model: lite, max_range_m: 50}"
    )
    first = tmp_path / "first"
    second = tmp_path / "second"
    status, printed = pansr("replay", voyage, "--out", first, "--params", parameters)
    assert (
        status == 0
        and "unknown encoding" in printed
        and "ignoring the unknown parameter 'wheels'" in printed
    )
    summary = summary_of(first)
    messages = messages_of(first / "bag")
    assert (
        summary["frames_processed"],
        summary["frames_rejected"],
        summary["frames_with_scan"],
    ) == (FRAMES, 1, FRAMES)
    topics = [topic for topic, _, _ in messages]
    every_frame = ["scan", "obstacles", "detections", "panoptic", "semantic", "markers"]
    by_the_clock = {"label_info": 1, "healthy": 9, "scan_frd": 17, "map": 4}  # in 1.6 s
    counts = dict.fromkeys(every_frame, FRAMES) | by_the_clock
    assert Counter(topics) == {"/tf": 2 * FRAMES} | {f"/pansr/{t}": n for t, n in counts.items()}
    assert {message.range_max for topic, _, message in messages if topic == "/pansr/scan"} == {50}

    with (first / "obstacles.csv").open() as file:
        rows = list(csv.DictReader(file))
    published = [
        o for topic, _, array in messages if topic == "/pansr/obstacles" for o in array.obstacles
    ]
    assert [int(row["track_id"]) for row in rows] == [o.track_id for o in published]
    assert len(rows) == summary["obstacles"] > FRAMES and {row["track_frame"] for row in rows} == {
        f"'{HOSTILE}"
    }
    assert summary["nearest_range_m"] == pytest.approx(
        min(float(row["range_m"] or 99) for row in rows), abs=1e-3
    )
    assert cv2.VideoCapture(str(first / "overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == FRAMES
    page = (first / "report.html").read_text()
    assert HOSTILE not in page and "=1+1&lt;script&gt;" in page
    assert page.count('alt="track ') == len({row["track_id"] for row in rows})
    assert re.search(f"<b>(≤ )?{summary['nearest_range_m']:.1f} m</b> by camera", page)
    assert not summary["blind_spells"]  # a rejected frame leaves the one before usable

    assert "--overwrite" in pansr("replay", voyage, "--out", first, *LITE)[1]
    assert "replace the input" in pansr("replay", first / "bag", "--out", first, "--overwrite")[1]
    assert (
        pansr("replay", voyage, "--out", second, "--params", parameters, "--compare", first)[0] == 0
    )
    assert [message[:2] for message in messages_of(second / "bag")] == [
        message[:2] for message in messages
    ]


def test_one_of_several_cameras_is_replayed_with_its_own_parameters(pansr, voyage, tmp_path):
    values = ("model=lite", "cameras=[bow, port]", "port.time_offset_s=-0.9")
    command = ["replay", voyage, "--end", 0.3, *(w for v in values for w in ("--set", v)), "--out"]
    assert (
        "--camera must name one of the parameters' cameras: bow, port"
        in pansr(*command, tmp_path, "--camera", "aft")[1]
    )
    assert "stale attitude" in pansr(*command, tmp_path / "port", "--camera", "port")[1]
    assert pansr(*command, tmp_path / "bow", "--camera", "bow")[0] == 0
    scans = [
        m for topic, _, m in messages_of(tmp_path / "bow" / "bag") if topic == "/pansr/bow/scan"
    ]
    assert [scan.header.frame_id for scan in scans] == ["pansr_level_bow"] * 2

    both = [f"--set={camera}.image_topic=/camera/image_raw" for camera in ("bow", "port")]
    assert pansr(*command, tmp_path / "bow", *both, "--overwrite")[0] == 0
    videos = sorted(path.name for path in (tmp_path / "bow").glob("*.mp4"))
    assert videos == ["overlay_bow.mp4", "overlay_port.mp4"]  # the earlier run's is gone


def test_spells_between_two_ticks_of_health_are_not_lost(pansr, harbour, tmp_path):
    """One frame is black, and later a result grows too old just before the next one comes."""
    with new_bag(tmp_path / "in") as bag:
        bag.write("/tf_static", START_NS, mounts_message(make, "optical"))
        for time_ms in (30, 50, 100, 1150):
            time_ns = START_NS + time_ms * 10**6
            stamped = header(time_ns, "optical")
            messages = sensor_messages(make, stamped, harbour_boat(0), harbour.rgb.shape[:2])
            rgb = np.zeros_like(harbour.rgb) if time_ms == 50 else harbour.rgb
            messages["/camera/image"] = image_message(make, stamped, rgb)
            for topic, message in messages.items():
                bag.write(topic, time_ns, message)
    options = ("--out", tmp_path, *LITE, "--set", "frozen_after_s=0")
    assert pansr("replay", tmp_path / "in", *options)[0] == 0
    messages = messages_of(tmp_path / "bag")
    assert all(message.data for topic, _, message in messages if topic == "/pansr/healthy")
    black, stale = summary_of(tmp_path)["blind_spells"]
    assert (black["start_s"], black["end_s"], stale["end_s"]) == pytest.approx((0.05, 0.1, 1.15))
    assert "the picture is black" in black["causes"][0] and "max_age_s" in stale["causes"][0]


def test_realtime_skips_as_the_node_would(pansr, voyage, tmp_path):
    shipped = Path(__file__).parents[2] / "config" / "pansr.yaml"
    options = [
        "--params",
        shipped,
        "--realtime",
        "--set",
        "max_rate_hz=0.5",
        "--fail-under",
        "frames_processed=3",
    ]
    status, printed = pansr("replay", voyage, "--out", tmp_path, *LITE, *options)
    assert status == 1 and "frames_processed is 2, under 3" in printed  # the first and the newest
    assert summary_of(tmp_path)["frames_skipped"] == FRAMES - 1  # the broken one too


def test_ctrl_c_leaves_a_readable_bag_and_a_report(pansr, voyage, tmp_path, monkeypatch):
    process = Pipeline.infer

    def interrupted(pipeline, frame):
        if frame.stamp.time_ns > START_NS:
            os.kill(os.getpid(), signal.SIGINT)
        return process(pipeline, frame)

    monkeypatch.setattr(Pipeline, "infer", interrupted)
    assert pansr("replay", voyage, "--out", tmp_path, *LITE)[0] != 0
    assert (
        summary_of(tmp_path)["frames_processed"] == 2
        and "stopped early" in (tmp_path / "report.html").read_text()
    )
    assert [topic for topic, _, _ in messages_of(tmp_path / "bag")].count("/pansr/obstacles") == 2


def test_a_split_made_into_a_bag_scores_as_evaluate_does(pansr, harbour, tmp_path):
    split = tmp_path / "val"
    bag = tmp_path / "bag"
    write_split(split, ((f"scene{seed}", random_frame(seed)) for seed in range(3)))
    cv2.imwrite(str(tmp_path / "unlabelled.png"), harbour.rgb)
    assert pansr("bag", tmp_path / "unlabelled.png", split, "--out", bag)[0] == 0
    assert pansr("replay", bag, "--out", tmp_path / "r", "--truth", split, *LITE)[0] == 0
    assert pansr("evaluate", split, "--out", tmp_path / "e", *LITE)[0] == 0
    replayed = summary_of(tmp_path / "r")
    evaluated = summary_of(tmp_path / "e")
    assert (replayed["frames_processed"], replayed["frames_scored"]) == (4, 3)
    assert all(replayed[name] == evaluated[name] for name in evaluated.keys() - {"input"})
    assert "--overwrite" in pansr("bag", split, "--out", bag)[1]


@pytest.mark.parametrize("name", ["aruco_images.bag", "ros2_ait_images"])
def test_real_bags(pansr, shared_data, name, tmp_path):
    status, printed = pansr(
        "replay", shared_data / "bags" / name, "--out", tmp_path, "--end", "1", *LITE
    )
    assert status == 0, printed
    assert (
        summary_of(tmp_path)["frames_processed"] >= 1
        and not summary_of(tmp_path)["frames_rejected"]
    )
