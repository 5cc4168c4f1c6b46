"""The installed node, in its own process, over real DDS."""

import array
import re
import time
from pathlib import Path

import cv2
import needs_ros  # noqa: F401
import numpy as np
import pytest
import yaml
from camera_frames import BAD_FRAMES, encoded, raw
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from node_calls import set_parameter, status
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import CompressedImage, Image
from video_packets import packets

from pansr_core.data.split import Split
from pansr_core.drawing.overlay import tint
from pansr_core.evaluation.panoptic_quality import PanopticQuality
from pansr_core.messages.camera_stream import TRANSPORTS
from pansr_core.messages.images import decode_image
from pansr_core.pipeline.parameters import Parameters
from pansr_core.structures.classes import LARS_CLASSES, VOID_SEGMENT
from pansr_core.structures.labels import labels_of
from pansr_core.structures.segmentation import Obstacle, Segmentation
from pansr_ros.harness.node_harness import running_node
from pansr_ros.message_factory import make, message_class

LITE = {"model": "lite", "device": "cpu", "max_age_s": 30}
CLASSES = {category.id: category for category in LARS_CLASSES}


@pytest.fixture(scope="module")
def shared_harness():
    with running_node(LITE) as harness:
        yield harness


@pytest.fixture
def harness(shared_harness):
    shared_harness.start_camera()
    return shared_harness


def pixels(image):
    dtype = {"mono8": "u1", "mono16": "<u2"}[image.encoding]
    return np.frombuffer(image.data, dtype).reshape(image.height, image.width)


def segmentation_of(results):
    def obstacle(message):
        centre = message.bbox.center.position
        box = message.bbox
        half = np.array([box.size_x, box.size_y]) / 2
        middle = np.array([centre.x, centre.y])
        corners = (*(middle - half), *(middle + half))
        waterline = (message.waterline_column, message.waterline_row)
        category = CLASSES[message.class_id]
        assert message.class_name == category.name
        return Obstacle(
            message.segment_id, category, message.confidence, corners, message.area_px, waterline
        )

    obstacles = tuple(map(obstacle, results["obstacles"].obstacles))
    return Segmentation(pixels(results["panoptic"]), obstacles, LARS_CLASSES)


def test_results_equal_the_library_and_carry_the_header(
    harness, lite, harbour, finds_the_harbours_things
):
    image = harness.image(harbour.rgb)
    results = harness.process_frame(image)
    assert [result.header for result in results.values()] == [image.header] * 5
    ours = segmentation_of(results)
    expected = lite(harbour.rgb)
    np.testing.assert_array_equal(ours.panoptic, expected.panoptic)
    np.testing.assert_array_equal(pixels(results["semantic"]), expected.semantic)
    assert finds_the_harbours_things([(o.category.id, o.box_xyxy) for o in ours.obstacles])

    detections = results["detections"].detections
    for got, wanted, detection in zip(ours.obstacles, expected.obstacles, detections, strict=True):
        assert got[:2] + got[4:] == wanted[:2] + wanted[4:]
        assert (got.confidence, *got.box_xyxy) == pytest.approx(
            (wanted.confidence, *wanted.box_xyxy)
        )
        hypothesis = detection.results[0].hypothesis
        assert hypothesis.class_id == wanted.category.name and int(detection.id) > 0
        assert hypothesis.score == pytest.approx(wanted.confidence)
        assert detection.bbox.size_x == pytest.approx(wanted.box_xyxy[2] - wanted.box_xyxy[0])
        assert np.isnan(detection.results[0].pose.pose.position.z)  # no range without a calibration
    assert all(np.isnan([o.range_m, o.bearing_rad]).all() for o in results["obstacles"].obstacles)
    status(harness, "navigation", lambda s: s.message == "no scans: no CameraInfo has arrived")
    overlay = decode_image(results["overlay"])
    assert overlay.shape == harbour.rgb.shape and (overlay != harbour.rgb).any()

    label_info = harness.wait_for(lambda: harness.received["label_info"], "label_info")[-1]
    names = {entry.class_id: entry.class_name for entry in label_info.class_map}
    assert names == {id: category.name for id, category in CLASSES.items()} | {255: "void"}


def test_real_frames_match_their_labels(harness, shared_data):
    split = Split(shared_data / "mastr_panoptic" / "val")
    quality = PanopticQuality(LARS_CLASSES)
    for number in range(0, len(split), 2):
        rgb, truth = split[number]
        quality.add(truth, labels_of(segmentation_of(harness.process_frame(harness.image(rgb)))))
    assert quality.summary()["PQ_st"] >= 85 and quality.summary()["aPQ_th"] >= 20


def test_follows_a_camera_that_restarts_with_the_other_qos_and_size(harness, harbour):
    for reliable, size in (
        (False, (1920, 1080)),
        (True, (2, 2)),
        (False, (300, 700)),
        (True, (3840, 2160)),
        (True, (4096, 400)),
    ):
        harness.start_camera(reliable)  # waits until the node reads with the same reliability
        results = harness.process_frame(harness.image(cv2.resize(harbour.rgb, size)))
        assert pixels(results["panoptic"]).shape == size[::-1]


def ros_message(harness, fields):
    kind = Image if hasattr(fields, "encoding") else CompressedImage
    values = vars(fields) | {"data": array.array("B", fields.data)}
    return kind(
        header=harness.header(), **{n: int(v) if type(v) is bool else v for n, v in values.items()}
    )


def forms_of(rgb):
    """Messages of this picture, each with what it should look like."""
    width = rgb.shape[1]
    bgr = rgb[..., ::-1]
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    plain_grey = grey[..., None].repeat(3, 2)
    words = grey.astype(np.uint16)
    yield raw("rgb8", rgb[:, :5], 5, padding=1), rgb[:, :5]
    yield raw("mono16", (words * 257).astype(">u2"), width, big_endian=True), plain_grey
    yield raw("mono16", words * 16, width), plain_grey
    yield raw("8UC1", grey, width), plain_grey
    yield raw("8UC3", bgr, width, padding=7), rgb
    for name, pixels in (("rgba8", rgb), ("bgra8", bgr)):
        yield raw(name, np.dstack([pixels, grey]), width), rgb
    rows, columns = np.indices(grey.shape)
    for pattern in ("rggb", "bggr", "gbrg", "grbg"):
        channels = np.array(["rgb".index(c) for c in pattern])[rows % 2 * 2 + columns % 2]
        yield raw(f"bayer_{pattern}8", rgb[rows, columns, channels], width), rgb
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    y = planes[: len(rgb)]
    (u, v) = planes[len(rgb) :].reshape(2, len(rgb) // 2, -1)
    for name, pair in (("nv12", (u, v)), ("nv21", (v, u))):
        yield raw(name, np.vstack([y, np.dstack(pair).reshape(-1, width)]), width, len(rgb)), rgb
    chroma = np.dstack([u, v]).reshape(-1, width).repeat(2, 0)
    for names, pair in ((("yuv422", "uyvy"), (chroma, y)), (("yuv422_yuy2", "yuyv"), (y, chroma))):
        for name in names:
            yield raw(name, np.dstack(pair), width), rgb


def assert_seen_as(harness, fields, rgb):
    """The overlay shows the decoded picture under the labels."""
    results = harness.process_frame(ros_message(harness, fields))
    expected = tint(np.ascontiguousarray(rgb), pixels(results["semantic"]), LARS_CLASSES)
    errors = np.abs(decode_image(results["overlay"]) - expected.astype(int))
    assert np.percentile(errors, 85) <= 2, getattr(fields, "encoding", "compressed")


def assert_rejected(harness, frames, rgb):
    before = int(status(harness, "camera")[1]["frames_rejected"])
    for count, (bad, named) in enumerate(frames, 1):
        harness.camera.publish(ros_message(harness, bad))
        rejected = KeyValue(key="frames_rejected", value=str(before + count))
        report, _ = status(harness, "camera", lambda s, rejected=rejected: rejected in s.values)
        assert re.match(f"bad frame on /camera/image_raw.*{named}", report.message)
        assert report.level == DiagnosticStatus.ERROR
    assert harness.process_frame(ros_message(harness, rgb))["obstacles"].obstacles


def test_every_encoding_gives_the_picture(harness, harbour):
    for fields, rgb in forms_of(harbour.rgb):
        assert_seen_as(harness, fields, rgb)


def test_bad_frames_are_counted_and_named_and_the_next_is_processed(harness, harbour):
    frames = [case for case in BAD_FRAMES if hasattr(case[0], "encoding")]
    assert_rejected(harness, frames, raw("rgb8", harbour.rgb, harbour.rgb.shape[1]))


def test_compressed_pictures_are_decoded_by_content_or_rejected(shared_harness, harbour):
    def switch_to(transport):
        assert harness.change_state("deactivate")
        assert set_parameter(harness, "image_transport", transport).successful
        assert harness.change_state("activate")

    harness = shared_harness
    harness.start_camera()
    switch_to("compressed")
    harness.start_camera(kind=CompressedImage, suffix="/compressed")
    for kind, format in (("JPEG", ""), ("PNG", "jpeg"), ("JPEG", "?")):
        assert_seen_as(harness, encoded(harbour.rgb, kind, format), harbour.rgb)
    frames = [case for case in BAD_FRAMES if hasattr(case[0], "format")]
    assert_rejected(harness, frames, encoded(harbour.rgb, "PNG"))
    switch_to("raw")
    harness.stop_camera()


@pytest.mark.parametrize("kind", ["compressed", "ffmpeg"])
def test_video_is_decoded_whatever_type_the_topic_carries(shared_harness, harbour, kind):
    harness = shared_harness
    pytest.importorskip(TRANSPORTS[kind].partition("/")[0])
    name = {"compressed": "format", "ffmpeg": "encoding"}[kind]
    harness.start_camera(kind=message_class(TRANSPORTS[kind]))
    pictures = [np.roll(harbour.rgb, 20 * number, 1) for number in range(8)]
    *earlier, last = (
        make(TRANSPORTS[kind], header=harness.header(), data=data, **{name: "h264"})
        for _, data in packets(pictures, "h264")[2:]
    )
    for packet in earlier:  # at once, so that most are skipped
        harness.camera.publish(packet)
    results = harness.process_frame(last)
    expected = tint(pictures[-1], pixels(results["semantic"]), LARS_CLASSES)
    assert np.median(np.abs(decode_image(results["overlay"]) - expected.astype(int))) <= 2
    harness.stop_camera()


def test_works_on_the_newest_frame_and_counts_the_skipped(harness, harbour):
    harness.process_frame(harness.image(harbour.rgb))
    before = status(harness, "camera")[1]
    assert set_parameter(harness, "max_rate_hz", 1).successful
    harness.process_frame(harness.image(harbour.rgb))
    for _ in range(8):
        harness.camera.publish(harness.image(harbour.rgb))
        time.sleep(0.02)
    harness.process_frame(harness.image(harbour.rgb))  # the newest is answered
    assert set_parameter(harness, "max_rate_hz", 0.0).successful
    after = status(harness, "camera")[1]
    received, processed, skipped = (
        int(after[f"frames_{name}"]) - int(before[f"frames_{name}"])
        for name in ("received", "processed", "skipped")
    )
    assert skipped > 0 and received == processed + skipped


def test_silence_is_explained(harness):
    report, _ = status(harness, "camera", lambda s: "no frames" in s.message)
    assert "/camera/image_raw, which has 1 publisher(s)" in report.message
    harness.start_camera(reliable=False)
    status(harness, "camera", lambda s: "best-effort frames are too large" in s.message)
    harness.stop_camera()
    other = harness.node.create_publisher(CompressedImage, "/bow/image/compressed", 1)
    report, _ = status(
        harness, "camera", lambda s: "0 publisher(s)" in s.message and "/bow" in s.message
    )
    assert report.level == DiagnosticStatus.ERROR
    assert report.message.endswith("other image topics: /bow/image/compressed (compressed)")
    harness.node.destroy_publisher(other)


def test_parameters_are_described_checked_and_listed(harness, harbour):
    path = Path(__file__).parents[2] / "config" / "pansr.yaml"
    listed = yaml.safe_load(path.read_text())["/**/pansr"]["ros__parameters"]
    assert listed == Parameters().model_dump(mode="json")
    described = harness.call(
        DescribeParameters, "describe_parameters", names=list(listed)
    ).descriptors
    assert len(described) == len(listed) and all(d.description for d in described)
    for descriptor, value in zip(described, listed.values(), strict=True):
        has_range = bool(descriptor.integer_range or descriptor.floating_point_range)
        assert has_range == (type(value) in (int, float))

    assert "deactivate" in set_parameter(harness, "model", "lars-r50").reason
    assert "out of range" in set_parameter(harness, "min_confidence", 2.0).reason
    assert not set_parameter(harness, "min_confidence", 2).successful
    assert (
        "max_rate_hz: Input should be a valid number"
        in set_parameter(harness, "max_rate_hz", "fast").reason
    )
    assert set_parameter(harness, "min_confidence", 1).successful
    results = harness.process_frame(harness.image(harbour.rgb))
    assert not results["detections"].detections and not results["obstacles"].obstacles
    assert set(np.unique(pixels(results["panoptic"]))) <= {1, 3, 5, VOID_SEGMENT}
    assert set_parameter(harness, "min_confidence", -1.0).successful
