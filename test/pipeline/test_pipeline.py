"""What the pipeline decides, without ROS: health, the steady scan, and each frame's settings."""

import threading
import time

import cv2
import numpy as np
import pytest
from feeding import Feeder, parameters_of, stamped

from pansr_core.bags.writer import header, make
from pansr_core.messages.basics import transform_message
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.pipeline.diagnostics import statuses
from pansr_core.pipeline.stages import Stages
from pansr_core.pipeline.status import Level
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Scene
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY

SIZE = (384, 512)


@pytest.fixture(scope="module")
def picture():
    return render(Scene((Body(BUOY, buoy(1.2), (16, 0)),)), Boat(0).camera(*SIZE[::-1])).rgb


def test_a_slow_camera_keeps_the_mavros_scan_going_until_the_boat_is_blind(lite, picture):
    feeder = Feeder(lite, frozen_after_s=0)
    for step in range(80):
        feeder.sense(Boat(step / 20), SIZE)
        feeder.wait_until(step / 20)
        if step in (0, 14, 28):  # one frame in 0.7 s
            feeder.show(step / 20, picture)
    sent_s = [time_s for time_s, _ in feeder.outputs["scan_frd"]]
    assert np.diff(sent_s) == pytest.approx(0.1) and sent_s[-1] == pytest.approx(2.35, abs=0.06)
    health = {round(time_s, 1): build().data for time_s, build in feeder.outputs["healthy"]}
    assert all(
        is_healthy == (time_s < 2.5) for time_s, is_healthy in health.items() if time_s != 2.4
    )


def test_the_mavros_scan_turns_with_the_boat_between_frames(lite, picture):
    feeder = Feeder(lite)
    for step in range(20):
        feeder.sense(Boat(step / 20, heading_rad=0.4 * step / 20, turn_rate=0.4), SIZE)
        feeder.wait_until(step / 20)
        if not step:
            feeder.show(0, picture)
    ranges = np.array(feeder.messages("scan_frd")[-1].ranges)
    # After 0.9 s it has turned 21° to port, so the buoy lies clockwise of the bow.
    assert np.flatnonzero(ranges < 16).mean() * 5 - 180 == pytest.approx(21, abs=3)


def test_the_level_frame_reaches_past_its_scan_and_both_have_the_exposures_time(lite, picture):
    feeder = Feeder(lite, time_offset_s=-0.6)
    feeder.sense(Boat(0), SIZE)
    feeder.offer(0.6, picture)
    feeder.schedule.take_arrivals()
    (scan,) = feeder.messages("scan")
    ahead, exact = (message.transforms[0].header.stamp for message in feeder.messages("/tf"))
    assert scan.header.stamp == exact == stamped(0).stamp and 50e6 < ahead.nanosec < 100e6
    assert feeder.messages("obstacles")[0].header == stamped(0.6)


def test_a_frame_keeps_the_settings_that_it_started_with(lite, picture):
    feeder = Feeder(lite, max_range_m=30)
    pipeline = feeder.pipeline
    feeder.sense(Boat(0), SIZE)
    feeder.offer(0, picture)
    frame = pipeline.decode(pipeline.inbox.take())
    pipeline.apply(parameters_of(max_range_m=20, min_confidence=1, time_offset_s=5))
    navigation = pipeline.finish(pipeline.infer(frame)).navigation
    assert navigation.scan.range_max == 30 and navigation.obstacles


def test_the_map_and_the_small_overlay_show_the_buoy(lite, picture):
    feeder = Feeder(lite)
    feeder.sense(Boat(0, (100, 50)), SIZE)
    feeder.show(0, picture)
    feeder.wait_until(0.6)
    (grid,) = feeder.messages("map")
    rows, columns = np.nonzero(grid.data.reshape(grid.info.height, -1) == 100)
    corner = grid.info.origin.position
    places = complex(corner.x, corner.y) + grid.info.resolution * (columns + 1j * rows)
    assert grid.header.frame_id == "odom" and np.abs(places - (114 + 50j)).min() < 2
    small = cv2.imdecode(feeder.messages("overlay/compressed")[0].data, cv2.IMREAD_COLOR)
    raw = feeder.messages("overlay")[0].data.reshape(*SIZE, 3)
    assert np.abs(small[..., ::-1] - raw.astype(int)).mean() < 4


def test_a_slower_way_of_running_the_model_is_a_warning(lite, monkeypatch):
    monkeypatch.setattr(lite, "warnings", ["float16 overflowed"])
    model = statuses(Feeder(lite).pipeline, str, {"": ""})[1]
    assert (model.level, model.text) == (Level.WARN, "float16 overflowed")


def test_stages_overlap_keep_order_and_end_with_the_newest_frame(lite, picture, monkeypatch):
    feeder = Feeder(lite)
    pipeline = feeder.pipeline
    monkeypatch.setattr(feeder.clock, "steady_s", time.monotonic)
    finish = pipeline.finish
    infer = pipeline.infer
    inferring = threading.Semaphore(0)
    may_finish = threading.Event()
    finished = []

    def announced(frame):
        inferring.release()
        return infer(frame)

    def held_up(inference):
        assert may_finish.wait(60)
        finished.append(finish(inference).frame.stamp.time_s % 100)

    monkeypatch.setattr(pipeline, "infer", announced)
    monkeypatch.setattr(pipeline, "finish", held_up)
    stages = Stages(pipeline)
    for number in range(3):  # the model goes on while the first frame is still being finished
        feeder.offer(number, picture)
        assert inferring.acquire(timeout=60)
    for number in range(3, 40):
        feeder.offer(number, picture)
    assert not finished
    may_finish.set()
    deadline = time.monotonic() + 60
    while finished[-1:] != [39] and time.monotonic() < deadline:
        time.sleep(0.01)
    stages.stop()
    assert finished == sorted(finished) and finished[:3] == [0, 1, 2] and finished[-1] == 39
    assert len(finished) <= 5 and len(finished) + pipeline.inbox.skipped[""] == 40


def test_results_hang_on_the_frames_of_a_prefixed_robot_whose_images_name_a_body_frame(
    lite, picture
):
    feeder = Feeder(lite, base_frame="hull")
    mount = Pose(np.eye(3), np.array([0, 0, 2.0]))
    link = transform_message(make, header(0, "boat/hull"), "optical", mount)
    feeder.pipeline.receive_sensor(
        "/tf_static", None, make("tf2_msgs/TFMessage", transforms=[link])
    )
    feeder.sense(Boat(0), SIZE, names=())
    feeder.show(0, picture)
    assert feeder.messages("/tf")[0].transforms[0].header.frame_id == "boat/hull"
    place = feeder.messages("detections")[0].detections[0].results[0].pose.pose.position
    assert (place.x, place.y, place.z) == pytest.approx((15.6, 0, -2), abs=1.5)
