"""The real node with `lite`, on a simulated boat."""

from functools import partial

import needs_ros  # noqa: F401
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from node_calls import set_parameter, status
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, PointCloud2, RegionOfInterest
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from pansr_core.messages.basics import in_frame, transform_message
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.range_sensors import (
    LIDAR_MOUNT,
    Lidar,
    depth_image,
    depth_message,
    sweep,
    sweep_message,
)
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Scene
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY
from pansr_ros.harness.node_harness import running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat
from pansr_ros.message_factory import make

PLANNING = ["scan", "scan_frd", "/tf", "markers", "costmap/mask", "costmap/points"]
PORT_BUOY = Scene((Body(BUOY, buoy(1.2), (16 * np.cos(0.349), 16 * np.sin(0.349))),))
FIELD = Scene(
    tuple(Body(BUOY, buoy(1.2), p) for p in [(18, 0.3), (30, -4), (33, 6), (44, -0.5), (46, -10)])
)
CLEARANCE_M = 1.5  # the boat's half width and a buoy's radius


class Sailor:
    def __init__(self, harness):
        self.harness = harness
        self.simulated = SimulatedBoat(harness)
        self.time_s = 0

    def picture(self, scene=PORT_BUOY, place=(0, 0), heading=0, rgb=None, has_sensors=True):
        self.time_s += 0.2
        boat = Boat(self.time_s, place, heading, np.radians(4))
        rgb = render(scene, boat.camera(512, 384), self.time_s).rgb if rgb is None else rgb
        return self.simulated.picture(self.time_s, rgb, boat if has_sensors else None)

    def wait_for_health(self, wanted):
        healthy = self.harness.received["healthy"]
        healthy.clear()
        self.harness.wait_for(
            lambda: healthy and healthy[-1].data == wanted, f"healthy {wanted}", 30
        )


@pytest.fixture(scope="module")
def sailor():
    parameters = {"model": "lite", "device": "cpu", "use_sim_time": True, "max_age_s": 30}
    with running_node(parameters, ["obstacles", "detections", "healthy", *PLANNING]) as harness:
        yield Sailor(harness)


def beams(scan):
    ranges = np.array(scan.ranges)
    return scan.angle_min + scan.angle_increment * np.arange(len(ranges)), ranges


def test_a_buoy_to_port_on_every_topic(sailor):
    for _ in range(6):
        results = sailor.harness.process_frame(sailor.picture(), PLANNING)
    array = results["obstacles"]
    obstacle = max(array.obstacles, key=lambda found: found.confidence)
    assert (array.level_frame_id, array.track_frame_id) == ("pansr_level", "odom")
    assert (
        not array.velocities_are_relative and np.hypot(obstacle.velocity.x, obstacle.velocity.y) < 1
    )
    assert np.degrees(obstacle.bearing_rad) == pytest.approx(20, abs=1)
    assert obstacle.range_m == pytest.approx(15.6, rel=0.1)
    for topic, degrees in (("scan", 20), ("scan_frd", -20)):
        bearings, ranges = beams(results[topic])
        aside = np.abs(np.degrees(bearings[ranges < 16]) - degrees)
        assert aside.min() < 0.01 and aside.max() < 5.01  # a buoy this near may touch two bins

    # The detection's pose is in the camera's frame, and the same point by way of /tf.
    detection = max(results["detections"].detections, key=lambda d: d.results[0].hypothesis.score)
    seen = detection.results[0].pose.pose.position
    links = results["/tf"].transforms
    assert detection.id == str(obstacle.track_id)
    assert [link.child_frame_id for link in links] == [
        results[t].header.frame_id for t in ("scan", "scan_frd")
    ]
    q = links[0].transform.rotation
    t = links[0].transform.translation
    in_base = Rotation.from_quat([q.x, q.y, q.z, q.w]).apply(
        [obstacle.position.x, obstacle.position.y, 0]
    )
    np.testing.assert_allclose(
        np.add(in_base, (t.x, t.y, t.z)), (seen.z, -seen.x, 2 - seen.y), atol=1e-4
    )

    mask = results["costmap/mask"]
    cloud = results["costmap/points"]
    assert (mask.step, mask.height) == (cloud.width, cloud.height) and mask.header == cloud.header
    points = np.frombuffer(cloud.data, np.float32).reshape(-1, 3)[
        np.array(mask.data) == obstacle.class_id
    ]
    assert np.nanmin(np.linalg.norm(points, axis=1)) == pytest.approx(14, abs=2)
    assert [
        marker.ns for marker in results["markers"].markers if marker.id in (0, obstacle.track_id)
    ] == [
        "",
        "obstacle",
        "name",
        "velocity",
    ]
    sailor.wait_for_health(True)
    assert status(sailor.harness, "navigation")[1]["attitude_source"] == "imu"


@pytest.mark.parametrize(
    "named", ["black", "frozen", "stale attitude", "stamp is zero", "in the future"]
)
def test_blind_means_silent(sailor, harbour, named):
    harness = sailor.harness
    harness.process_frame(sailor.picture(), ["scan", "scan_frd"])
    sailor.wait_for_health(True)
    rgb = {"black": 0 * harbour.rgb, "frozen": harbour.rgb}.get(named)
    for _ in range(7):
        image = sailor.picture(rgb=rgb, has_sensors=named != "stale attitude")
        image.header.stamp.sec += 37 * (named == "in the future")
        if named == "stamp is zero":
            image.header.stamp.sec = image.header.stamp.nanosec = 0
        harness.process_frame(image)  # labels and obstacles go on
    sailor.wait_for_health(False)
    assert (
        status(harness, "navigation", lambda s: named in s.message)[0].level
        == DiagnosticStatus.ERROR
    )
    assert image.header.stamp not in [
        scan.header.stamp for t in ("scan", "scan_frd") for scan in harness.received[t]
    ]


def test_without_frames_health_runs_out(sailor):
    sailor.harness.process_frame(sailor.picture(), ["scan"])
    sailor.wait_for_health(True)
    assert set_parameter(sailor.harness, "max_age_s", 0.5).successful
    sailor.wait_for_health(False)
    assert (
        "older than max_age_s"
        in status(sailor.harness, "navigation", lambda s: s.level == DiagnosticStatus.ERROR)[
            0
        ].message
    )
    assert set_parameter(sailor.harness, "max_age_s", 30).successful


def test_a_clock_that_goes_back_resets_tracks_and_buffers(sailor):
    def buoy_after(frames):
        for _ in range(frames):
            found = sailor.harness.process_frame(sailor.picture(), ["scan"])["obstacles"].obstacles
        return max(found, key=lambda obstacle: obstacle.confidence)

    before = buoy_after(6)
    sailor.time_s -= 1
    after = buoy_after(1)
    assert np.isfinite(before.velocity.x) and np.isnan(after.velocity.x)
    assert after.track_id != before.track_id and after.range_m == pytest.approx(15.6, rel=0.1)
    assert buoy_after(5).track_id == after.track_id


@pytest.mark.parametrize(
    ("change", "withheld"),
    [
        ("no stamp", ""),
        ("binned", ""),
        ("cropped", ""),
        ("zeros", "not calibrated"),
        ("other shape", "640x200"),
    ],
)
def test_ranges_are_right_or_withheld_whatever_the_camera_info(sailor, change, withheld):
    harness = sailor.harness
    k = Boat(0).camera(512, 384).matrix
    shifted = np.add(k, [[0, 0, 100], [0, 0, 60], [0, 0, 0]])
    roi = RegionOfInterest(x_offset=100, y_offset=60, width=512, height=384)
    full = Boat(0).camera(1024, 768).matrix
    info = {
        "no stamp": CameraInfo(width=512, height=384, k=k.ravel()),
        "binned": CameraInfo(width=1024, height=768, k=full.ravel(), binning_x=2, binning_y=2),
        "cropped": CameraInfo(width=800, height=600, k=shifted.ravel(), roi=roi),
        "zeros": CameraInfo(),
        "other shape": CameraInfo(width=640, height=200, k=k.ravel()),
    }[change]
    image = sailor.picture()
    harness.spin(0.2)
    sailor.simulated.publishers["/camera/camera_info"].publish(info)
    harness.spin(0.2)
    results = harness.process_frame(image, [] if withheld else ["scan"])
    buoy = max(results["obstacles"].obstacles, key=lambda found: found.confidence)
    assert results["detections"].detections
    if withheld:
        assert np.isnan(buoy.range_m) and status(
            harness, "navigation", lambda s: withheld in s.message
        )
    else:
        assert (buoy.range_m, np.degrees(buoy.bearing_rad)) == pytest.approx((15.6, 20), rel=0.1)


def turn_for(scan, heading):
    """Towards the corridor, 6 m wide and 14 m long, that is free and nearest to the course."""
    bearings, ranges = beams(scan)
    turns = np.radians(np.arange(-24, 25, 2))[:, None]
    near = (ranges < 14) & (np.abs(bearings) < np.pi / 2)  # what has been passed is remembered too
    is_blocked = (np.abs(ranges[near] * np.sin(bearings[near] - turns)) < 3).any(1)
    return float(
        np.clip(turns[np.argmin(np.abs(heading + turns[:, 0]) + 10 * is_blocked), 0], -0.12, 0.12)
    )


def closest_pass_m(steer):
    place = np.zeros(2)
    heading = 0.0
    closest = np.inf
    for _ in range(66):
        heading += steer(tuple(place), heading)
        place += 0.8 * np.array([np.cos(heading), np.sin(heading)])
        closest = min(closest, *(np.linalg.norm(place - body.position_m) for body in FIELD.bodies))
    assert place[0] > 47  # it has passed them all
    return closest


def test_steering_by_the_scan_alone_passes_a_field_of_buoys(sailor):
    def by_scan(place, heading):
        return turn_for(
            sailor.harness.process_frame(sailor.picture(FIELD, place, heading), ["scan"])["scan"],
            heading,
        )

    assert closest_pass_m(lambda *_: 0) < CLEARANCE_M
    closest = closest_pass_m(by_scan)
    print(f"the closest pass was {closest:.2f} m")
    assert closest > CLEARANCE_M


def test_a_depth_camera_and_a_lidar_range_the_buoy_and_are_missed_when_they_stop(sailor):
    """It is the last, as the node goes on expecting them."""
    harness = sailor.harness
    mounts = TFMessage(
        transforms=[transform_message(make, Header(frame_id="base_link"), "lidar", LIDAR_MOUNT)]
    )
    latched = sailor.simulated.publishers["/tf_static"]
    latched.publish(mounts)
    info = harness.node.create_publisher(CameraInfo, "/camera_info", 1)
    depth = harness.add_camera("/depth")
    points = harness.add_camera("/points", kind=PointCloud2)
    random = np.random.default_rng(0)

    def nearest_obstacle(sensors):
        image = sailor.picture()
        boat_at = partial(Boat, rocking_rad=np.radians(4))
        camera = boat_at(sailor.time_s).camera(256, 192)
        if "depth" in sensors:
            info.publish(CameraInfo(width=256, height=192, k=camera.matrix.ravel()))
            depths_m = depth_image(PORT_BUOY, camera, sailor.time_s, random)
            depth.publish(depth_message(make, image.header, depths_m))
        if "lidar" in sensors:
            cloud = sweep(PORT_BUOY, Lidar(rings=64), boat_at, sailor.time_s, random)
            points.publish(sweep_message(make, in_frame(make, image.header, "lidar"), cloud))
        harness.spin(0.2)
        obstacles = harness.process_frame(image, ["scan"])["obstacles"].obstacles
        return max(obstacles, key=lambda obstacle: obstacle.confidence)

    for source in ("depth", "lidar"):
        found = [nearest_obstacle([source]) for _ in range(4)][-1]
        assert (found.range_source, found.colour) == (source, "red")
        assert found.range_m == pytest.approx(15.6, rel=0.05)
    assert [nearest_obstacle([]) for _ in range(4)][-1].range_source == "camera"
    report, _ = status(harness, "navigation", lambda s: "no lidar ranges" in s.message)
    assert report.level == DiagnosticStatus.WARN
