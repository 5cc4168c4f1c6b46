"""Mounts as drivers publish them, and jumps of the odometry."""

import numpy as np
import pytest
from seascapes import Lookout, coast, stamped, turned

from pansr_core.bags.writer import make
from pansr_core.messages.basics import transform_message
from pansr_core.messages.sensors import SENSOR_INPUTS
from pansr_core.navigation.faults import NotSetUpError
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, Pose

BODY = Pose(turned(0, 10, 30), np.array([1.0, 0, 2]))
TO_OPTICAL = Pose(OPTICAL_TO_BODY, np.zeros(3))
OPTICAL = BODY.then(TO_OPTICAL)


def publish(lookout, topic, time_s, *links):
    transforms = [
        transform_message(make, stamped(time_s, parent), child, pose)
        for parent, child, pose in links
    ]
    SENSOR_INPUTS[topic].read(lookout.sensors, make("tf2_msgs/TFMessage", transforms=transforms))


def mounted(*links, **settings):
    lookout = Lookout(mount="tf", water_z=0, **settings)
    publish(lookout, "/tf_static", 0, *links)
    return lookout


def assert_mount(lookout, frame, wanted=OPTICAL, time_s=1):
    mount = lookout.sensors.camera_mount(frame, time_s)
    np.testing.assert_allclose(mount.rotation, wanted.rotation, atol=1e-4)
    np.testing.assert_allclose(mount.position, wanted.position, atol=1e-9)


@pytest.mark.parametrize("stamps_s", [[0], [0, 0], [500], [1, 2], [4e8, 4e8 + 0.1]])
def test_a_fixed_link_on_tf_is_used_whatever_its_rate_and_clock(stamps_s):
    lookout = mounted(("camera", "lens", TO_OPTICAL))
    for stamp_s in stamps_s:
        publish(lookout, "/tf", stamp_s, ("base_link", "camera", BODY))
        publish(lookout, "/tf", stamp_s, ("odom", "base_link", Pose(turned(), np.full(3, stamp_s))))
    assert_mount(lookout, "lens", time_s=2.9)


def test_a_gimbal_is_followed_and_must_not_go_stale():
    lookout = mounted(("camera", "optical", TO_OPTICAL))
    for time_s, yaw_deg in ((1.0, 20), (1.1, 40)):
        gimbal = BODY._replace(rotation=turned(0, 10, yaw_deg))
        publish(lookout, "/tf", time_s, ("base_link", "camera", gimbal))
    assert_mount(lookout, "optical", time_s=1.05)
    view = coast(turned(0, 10))
    assert not lookout.see(view, 1.05, "optical").fault
    assert "stale transform" in str(lookout.see(view, 1.5, "optical").fault)


def test_a_still_link_that_stops_being_repeated_goes_stale():
    lookout = mounted()
    for time_s in (1.0, 1.1):
        publish(lookout, "/tf", time_s, ("base_link", "optical", OPTICAL))
    view = coast(turned(0, 10))
    assert not lookout.see(view, 1.1, "optical").fault
    assert "stale transform" in str(lookout.see(view, 9, "optical").fault)


def test_ever_new_frames_do_not_push_out_a_mount():
    lookout = mounted()
    publish(lookout, "/tf", 1, ("base_link", "optical", OPTICAL))
    assert_mount(lookout, "optical")
    for number in range(600):
        publish(lookout, "/tf", 1, ("map", f"detection_{number}", BODY))
    assert_mount(lookout, "optical")
    assert len(lookout.sensors.frames.children("map")) < 300


@pytest.mark.parametrize("frame", ["boat/optical", "optical", "/boat/optical", "boat::optical"])
@pytest.mark.parametrize("base", ["base_link", "boat/base_link"])
def test_a_robots_prefix_may_be_left_out(frame, base):
    lookout = mounted(("boat/base_link", "boat/optical", OPTICAL), base_frame=base)
    publish(lookout, "/tf", 1, (base, "pansr_level", BODY), (base, "pansr_level_bow", BODY))
    assert_mount(lookout, frame)
    assert lookout.see(coast(turned(0, 10)), 1, frame).view.base_frame == "boat/base_link"


def test_robots_that_share_a_map_are_not_confused():
    elsewhere = Pose(turned(), np.array([50.0, 0, 0]))
    lookout = mounted(
        ("map", "a/base_link", elsewhere),
        ("map", "b/base_link", BODY),
        ("a/base_link", "a/optical", TO_OPTICAL),
        ("b/base_link", "b/optical", OPTICAL),
    )
    assert_mount(lookout, "b/optical")
    with pytest.raises(NotSetUpError, match="several robots"):
        lookout.sensors.camera_mount("optical")


@pytest.mark.parametrize("rpy_deg", [(0, 0, 0), (3, 40, 120), (0, -10, -90), (180, 5, 0)])
@pytest.mark.parametrize("has_optical_child", [True, False])
def test_images_may_name_the_body_frame(rpy_deg, has_optical_child):
    body = BODY._replace(rotation=turned(*rpy_deg))
    child = "camera_optical" if has_optical_child else "lens"
    lookout = mounted(("base_link", "camera", body), ("camera", child, TO_OPTICAL))
    assert_mount(lookout, "camera", body.then(TO_OPTICAL))
    assert_mount(lookout, child, body.then(TO_OPTICAL))


def test_a_mount_is_corrected_in_the_cameras_own_axes():
    wanted = Pose(BODY.rotation @ turned(1, -2, 3), np.array([1, 0, 2.5])).then(TO_OPTICAL)
    correction = {"camera_correction_rpy_deg": (1, -2, 3), "camera_height_m": 2.5}
    assert_mount(mounted(("base_link", "optical", OPTICAL), **correction), "optical", wanted)
    given = {"camera_rpy_deg": (0, 10, 30), "camera_xyz_m": (1, 0, 9), "water_z": 0}
    assert_mount(Lookout(**given, **correction), "", wanted)


def epochs(odometry, imu_yaw_deg=None, times_s=None):
    """`odometry` gives the yaw in degrees, the place and the frame at a time."""
    lookout = Lookout()
    found = []
    for time_s in np.arange(1, 4, 0.1) if times_s is None else times_s:
        yaw_deg, place, frame = odometry(time_s)
        lookout.odom(time_s, turned(1, 0, yaw_deg), place, frame)
        if imu_yaw_deg:
            lookout.imu(time_s, turned(1, 0, imu_yaw_deg(time_s)))
        found.append(lookout.sensors.ego_state(time_s).epoch)
    return found


def step(time_s, size):
    return size if time_s > 2.05 else 0


@pytest.mark.parametrize(
    "odometry",
    [
        lambda t: (0, (3 * t, step(t, 2)), "odom"),
        lambda t: (step(t, 8), (3 * t, 0), "odom"),
        lambda t: (step(t, 170), (3 * t, 0), "odom"),
        lambda t: (0, (3 * t, 0), "map" if t > 2.05 else "odom"),
    ],
)
def test_a_jump_starts_one_new_epoch(odometry):
    assert epochs(odometry) == [0] * 11 + [1] * 19


def test_motion_and_gaps_are_no_jumps_but_a_reset_clock_is():
    noise = iter(np.random.default_rng(0).normal(0, 0.1, (99, 2)))
    assert not any(
        epochs(lambda t: (40 * t + 100, np.add((12 * t + t * t, 0), next(noise)), "odom"))
    )
    times_s = [1, 1.1, 1.2, 2.5, 2.6, 1, 1.1]
    assert epochs(lambda t: (10 * t, (5 * t, 0), "odom"), None, times_s) == [0] * 5 + [1] * 2


def test_the_imu_tells_a_sharp_turn_from_a_jump():
    assert not any(epochs(lambda t: (step(t, 8), (t, 0), "odom"), lambda t: step(t, 8)))
    assert epochs(lambda t: (step(t, 5), (t, 0), "odom"), lambda t: 0)[-1] == 1


def test_no_pose_lies_half_way_through_a_jump():
    lookout = Lookout()
    for time_s, x in ((1, 0), (1.1, 0.1), (1.2, 50.2)):
        lookout.odom(time_s, turned(), (x, 0))
    states = [lookout.sensors.ego_state(time_s) for time_s in (1.05, 1.15, 1.25)]
    assert [state.epoch for state in states] == [0, 1, 1]
    np.testing.assert_allclose([state.position_m[0] for state in states], (0.05, 50.2, 50.2))
    assert lookout.sensors.ego_state(5) is None
    heading_only = lookout.imu(5, turned(1, 0, 30)).sensors.ego_state(5)
    assert (heading_only.frame, heading_only.epoch) == ("", 1)
    assert np.degrees(heading_only.heading_rad) == pytest.approx(30)
