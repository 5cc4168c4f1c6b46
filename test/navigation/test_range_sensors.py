"""Ranges and beams from a lidar and a depth camera, in simulation."""

from dataclasses import replace

import numpy as np
import pytest
from lidar_voyages import SMALL_LIDAR, LidarVoyage, range_trial, true_range_m
from voyages import beam

from pansr_core.bags.writer import header, make
from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.poses import Pose, rotation_of
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.simulation.boat import Boat, calibration_of
from pansr_core.simulation.range_sensors import LIDAR_MOUNT, Lidar, depth_image, depth_message
from pansr_core.simulation.scene import Body, Part, Scene, Shore
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY

OPEN_WATER = Scene()
NEAR_BUOY = Body(BUOY, buoy(1.2, kind="can"), (15, 0))
ONE_BUOY = Scene((NEAR_BUOY,))
STILL = Boat(1)


def block(x_m, y_m, z_m):
    corners = [(x, y, z) for x in x_m for y in y_m for z in z_m]
    return Body(BOAT, (Part(np.array(corners, float), (90, 90, 90)),), (0, 0))


def seen(pictured, swept, lidar=SMALL_LIDAR, **settings):
    """The camera sees one scene and the lidar another."""
    voyage = LidarVoyage(**settings)
    voyage.sweep(swept, 0.95, lidar)
    return voyage.see(pictured, STILL)


def test_ranges_are_within_three_percent_on_a_rolling_boat_with_errors_of_mount_and_time():
    lidar = Lidar(rings=64, columns=720, field_of_view_rad=np.radians(30))
    errors = []
    deviations = []
    for seed in range(2000, 2020):
        navigation, truths_m = range_trial(seed, lidar, (400, 225))
        positions = navigation.positions
        errors += list(np.abs(positions.ranges_m / truths_m - 1)[truths_m <= 60])
        spreads_m = np.sqrt(np.trace(positions.covariances, axis1=1, axis2=2))
        deviations += list(np.abs(positions.ranges_m - truths_m) / spreads_m)
    assert len(errors) > 70
    assert np.mean(np.array(errors) < 0.03) > 0.9
    assert np.mean(np.array(deviations) < 3) > 0.9


def test_a_range_is_measured_beyond_the_cameras_usable_range_with_a_tight_covariance():
    far = Scene((Body(BUOY, buoy(2, kind="can"), (75, 3)),))
    assert seen(far, OPEN_WATER).range_sources == ("",)
    navigation = seen(far, far)
    assert navigation.range_sources == ("lidar",)
    assert navigation.positions.ranges_m[0] == pytest.approx(74.4, abs=0.4)
    assert navigation.positions.covariances[0, 0, 0] < 0.5**2
    assert navigation.tracks.xy_m[0] == pytest.approx((74.4, 3), abs=0.5)


@pytest.mark.parametrize("yaw_deg", [-0.7, 0, 0.7])
def test_the_shore_behind_a_buoy_never_gives_its_range(yaw_deg):
    shores = (Shore((55, 40), (55, -40), 6, roughness=0),)
    scene = Scene((Body(BUOY, buoy(2.2, kind="pillar"), (40, 0)),), shores)
    twist = Pose(rotation_of(0, 0, np.radians(yaw_deg)), np.zeros(3))
    lidar = SMALL_LIDAR._replace(mount=LIDAR_MOUNT.then(twist), columns=1440)
    assert seen(scene, scene, lidar).positions.ranges_m[0] == pytest.approx(39.6, abs=0.5)
    assert seen(scene, Scene((), shores), lidar).range_sources == ("camera",)  # a black buoy


def test_an_obstacle_in_front_keeps_its_returns_from_the_one_behind():
    bodies = (Body(BOAT, boat(12), (30, 0), 1.57), Body(BUOY, buoy(1.8, kind="can"), (24, 0)))
    navigation = seen(Scene(bodies), Scene(bodies))
    truths_m = [true_range_m(body, STILL) for body in bodies]
    assert navigation.positions.ranges_m == pytest.approx(truths_m, rel=0.02)


def test_the_boats_motion_during_and_after_a_sweep_is_taken_out():
    def boat_at(time_s):
        return Boat(time_s, (8 * (time_s - 2), 0), 0.5 * (time_s - 2), 0.1)

    voyage = LidarVoyage()
    view = voyage.look(OPEN_WATER, STILL)
    for time_s in np.arange(1.2, 2, 0.05):
        voyage.see(OPEN_WATER, boat_at(time_s), view)
    voyage.sweep(ONE_BUOY, 1.7, boat_at=boat_at)
    navigation = voyage.see(ONE_BUOY, boat_at(2))
    truth_m = true_range_m(NEAR_BUOY, boat_at(2))
    assert navigation.range_sources == ("lidar",)
    assert navigation.positions.ranges_m[0] == pytest.approx(truth_m, abs=0.12)


def test_solid_returns_end_beams_on_labelled_water_and_out_of_view_and_free_nothing():
    astern = replace(NEAR_BUOY, position_m=(-12, 0))
    navigation = seen(OPEN_WATER, Scene((NEAR_BUOY, astern)))
    scan = navigation.scan
    assert 13.5 < beam(scan, 0) < 14.6
    assert 10.5 < beam(scan, -180) < 11.6
    assert np.isposinf(beam(scan, 20))
    assert np.isnan(beam(scan, 90))
    assert not navigation.is_doubt.any()
    assert (navigation.is_unseen == (np.isfinite(scan.ranges) & (np.cos(scan.bearings) < 0))).all()


def test_the_lidar_never_lengthens_a_beam():
    wall = Scene(shores=(Shore((45, 60), (45, -60), 5, roughness=0),))
    alone = seen(ONE_BUOY, wall, range_sensors="none").scan.ranges
    fused = seen(ONE_BUOY, wall).scan.ranges
    assert (fused <= alone)[~np.isnan(alone)].all()
    assert not np.isposinf(fused[np.isnan(alone)]).any()


@pytest.mark.parametrize("seed", range(3))
def test_spray_wake_the_own_boat_and_a_bridge_end_no_beam(seed):
    mast = block((-1.2, -1), (-0.1, 0.1), (0, 3))
    bridge = block((20, 26), (-40, 40), (4.5, 6))
    lidar = Lidar(rings=64, foam_share=0.5, spray_share=0.005)
    navigation = seen(OPEN_WATER, Scene((mast, bridge)), lidar, seed=seed)
    assert not np.isfinite(navigation.scan.ranges).any()


def test_what_the_boat_cannot_pass_under_or_lies_just_outside_it_ends_beams():
    bridge = Scene((block((20, 26), (-40, 40), (4.5, 6)),))
    assert 19 < beam(seen(OPEN_WATER, bridge, clearance_m=5).scan, 0) < 20
    pile = Scene((block((-0.1, 0.1), (2, 2.2), (0, 3)),))
    assert 1.5 < beam(seen(OPEN_WATER, pile).scan, 90) < 2
    assert np.isnan(beam(seen(OPEN_WATER, pile, own_boat_box_m=(-3, 3, 2.5)).scan, 90))
    with pytest.raises(PansrError, match="the stern's x"):
        NavigationSettings.parse({"own_boat_box_m": (2, -2, 1)}, "parameters")


def test_a_sensor_that_stops_is_named_and_the_camera_goes_on():
    voyage = LidarVoyage()
    assert voyage.see(ONE_BUOY, Boat(0.5)).doubts == ()
    voyage.sweep(ONE_BUOY, 0.95)
    assert voyage.see(ONE_BUOY, STILL).range_sources == ("lidar",)
    late = voyage.see(ONE_BUOY, Boat(2))
    assert late.range_sources == ("camera",)
    assert beam(late.scan, 0) < 14.6
    assert "no lidar ranges" in late.doubts[0]
    assert "stopped" in late.doubts[0]
    never = LidarVoyage(range_sensors="both").see(ONE_BUOY, STILL)
    assert [doubt.rpartition(" ")[2] for doubt in never.doubts] == ["points", "depth"]


def sail(voyage, view, points, times_s):
    for time_s in times_s:
        voyage.hear_points(points, time_s - 0.05)
        navigation = voyage.see(None, Boat(time_s), view)
    return navigation


@pytest.mark.parametrize("fault", ["turned", "camera too high"])
def test_lasting_disagreement_is_named_falls_to_the_safe_side_and_clears(fault):
    scene = Scene((Body(BOAT, boat(9, decks=2), (16, 0), 1.57),))
    if fault == "turned":
        wrong = Scene((Body(BOAT, boat(4), (13, 8), 2.1),))
    else:
        wrong = Scene((Body(BOAT, boat(6, decks=2), (9.5, 0), 1.57),))
    voyage = LidarVoyage()
    view = voyage.look(scene, STILL)
    bad = voyage.sweep(wrong, 0)
    good = voyage.sweep(scene, 0)
    assert sail(voyage, view, bad, np.arange(1, 2, 0.25)).doubts == ()
    disputed = sail(voyage, view, bad, np.arange(2, 6, 0.25))
    assert "keep disagreeing" in disputed.doubts[0]
    if fault == "turned":
        assert disputed.range_sources == ("camera",)
    else:
        assert disputed.positions.ranges_m[0] < 9
        assert beam(disputed.scan, 30) < 0.7 * disputed.scan.range_max
        assert disputed.is_doubt[np.abs(np.degrees(disputed.scan.bearings) - 30).argmin()]
    healed = sail(voyage, view, good, np.arange(6, 11, 0.25))
    assert healed.doubts == ()
    assert np.isposinf(beam(healed.scan, 30))


def test_mounts_come_from_parameters_or_are_asked_for():
    camera = {"mount": "parameters", "camera_xyz_m": (0, 0, 2)}
    assert "set lidar_xyz_m" in seen(ONE_BUOY, ONE_BUOY, **camera).doubts[0]
    hanging = SMALL_LIDAR._replace(mount=Pose(rotation_of(np.pi, 0, 1), np.array([1, 0, 1.5])))
    given = {"lidar_xyz_m": (1, 0, 1.5), "lidar_rpy_deg": (180, 0, np.degrees(1))}
    navigation = seen(ONE_BUOY, ONE_BUOY, hanging, **camera, **given)
    assert navigation.range_sources == ("lidar",)
    assert navigation.positions.ranges_m[0] == pytest.approx(14.6, abs=0.1)


def test_a_depth_image_ranges_near_obstacles_and_its_water_ends_no_beam():
    bodies = (replace(NEAR_BUOY, position_m=(9, 2)), replace(NEAR_BUOY, position_m=(40, -5)))
    scene = Scene(bodies)
    voyage = LidarVoyage()
    camera = STILL.camera(320, 180)
    stamp = header(10**9, "camera")
    unlabelled = replace(NEAR_BUOY, position_m=(10, -4))
    depths_m = depth_image(Scene((*bodies, unlabelled)), camera, 1, voyage.random)
    voyage.hear("depth", depth_message(make, stamp, depths_m))
    assert "no CameraInfo has arrived on depth_info" in voyage.see(scene, Boat(0.9)).doubts[0]

    matrices = {name: np.array(getattr(calibration_of(camera), name), float) for name in "krp"}
    voyage.hear("depth_info", make("sensor_msgs/CameraInfo", width=320, height=180, **matrices))
    navigation = voyage.see(scene, STILL)
    assert navigation.range_sources == ("depth", "camera")
    assert navigation.positions.ranges_m[0] == pytest.approx(8.85, rel=0.03)
    assert 8.5 < beam(navigation.scan, -22) < 10.4
    assert np.isposinf([beam(navigation.scan, bearing) for bearing in (-30, -14, 2, 25)]).all()
