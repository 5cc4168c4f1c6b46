"""A wrong attitude shortens the ranges or ends the scan, and a right one is left alone."""

import numpy as np
import pytest
from seascapes import Lookout, coast, turned

from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, angle_between
from pansr_core.simulation.boat import Boat
from pansr_core.structures.classes import WATER

G = 9.81
FULL_RANGE_M = 51
TRUE = turned(2, 3)
SCENES = {"open sea": (0, 0), "far coast": (0.3, 2), "harbour": (2, 12)}
QUAY = (8, 30)  # it hides the horizon, and every sign of an error of a few degrees


def error_deg(reference, rotation=TRUE):
    up = OPTICAL_TO_BODY @ reference.view.camera_to_level[2]
    return np.degrees(angle_between(up, rotation[2]))


def worst_overstatement(reference, shore_deg):
    """Of the ranges that would be reported for points on the water in view."""
    view = reference.view
    bearings, depressions = np.radians(np.mgrid[-33:34:3, max(shore_deg, 0.5) : 20 : 0.25])
    level = [np.cos(bearings), np.sin(bearings), -np.tan(depressions)] * np.cos(depressions)
    _, believed = view.angles((TRUE @ OPTICAL_TO_BODY).T @ level.reshape(3, -1))
    reported_m = view.range_m(believed)
    true_m = 2 / np.tan(depressions.ravel())
    ratios = np.where(reported_m <= view.usable_range_m, reported_m / true_m, 0)
    free_m = np.minimum(view.nearest_range_m(believed), view.usable_range_m)
    return max(ratios.max(), (free_m / true_m).max())


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("axis", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_no_range_is_overstated_by_half(scene, axis):
    view = coast(TRUE, *SCENES[scene])
    for degrees in (4, 5.5, 7, 9, 20):
        reference = Lookout().imu(1, TRUE @ turned(*np.multiply(axis, degrees))).see(view)
        assert reference.fault or worst_overstatement(reference, SCENES[scene][0]) < 1.5


@pytest.mark.parametrize("scene", [*SCENES.values(), QUAY])
@pytest.mark.parametrize("attitude_error_deg", [0.5, 0.1])
def test_an_attitude_within_its_error_is_left_alone(scene, attitude_error_deg):
    random = np.random.default_rng(0)
    lookout = Lookout(attitude_error_deg=attitude_error_deg)
    view = coast(TRUE, *scene)
    for time_s in range(1, 41):
        stated = TRUE @ turned(*random.normal(0, attitude_error_deg, 2))
        reference = lookout.imu(time_s, stated, G * TRUE[2]).see(view, time_s)
        assert not reference.fault and reference.view.usable_range_m >= FULL_RANGE_M


def test_the_horizon_corrects_a_small_error_and_a_large_one_is_blind():
    corrected = Lookout().imu(1, TRUE @ turned(0, -4)).see(coast(TRUE))
    assert error_deg(corrected) < 1 and "from imu or the camera's mount" in corrected.doubts[0]
    blind = Lookout().imu(1, TRUE @ turned(0, -8)).see(coast(TRUE))
    assert "from imu or the camera's mount is off by 7." in str(blind.fault)
    assert blind.view.usable_range_m == 0 and blind.is_known


def test_fog_that_hides_the_far_water_makes_no_range_longer():
    reference = Lookout().imu(1, TRUE).see(coast(TRUE, 3, -3))
    assert "sky is seen below" in reference.doubts[0] and error_deg(reference) < 0.01
    assert reference.view.usable_range_m < 2 / np.tan(np.radians(3))


def test_a_patch_of_sky_that_is_labelled_water_is_no_wrong_attitude():
    rgb, segmentation = coast(TRUE)
    segmentation.panoptic[20:120, 40:140] = WATER.id  # fog, joined to the sea
    segmentation.panoptic[10:30, 200:] = WATER.id  # a cloud
    reference = Lookout().imu(1, TRUE).see((rgb, segmentation))
    assert not (reference.fault or reference.doubts)


def test_a_shore_that_really_slants_is_no_wrong_roll():
    rgb, segmentation = coast(turned(), 0, 0.5)
    slanted = coast(turned(5, -2.9), 0, 90)[1].panoptic
    is_land = (segmentation.panoptic == WATER.id) & (slanted != WATER.id)
    segmentation.panoptic[is_land] = slanted[is_land]
    reference = Lookout().imu(1, turned(0.01)).see((rgb, segmentation))
    assert not (reference.fault or reference.doubts)


def test_a_doubt_outlasts_its_evidence_and_ends_with_a_horizon():
    lookout = Lookout()
    wrong = TRUE @ turned(0, -4)

    def usable_m(time_s, stated, scene):
        return lookout.imu(time_s, stated).see(coast(TRUE, *scene), time_s).view.usable_range_m

    assert usable_m(1, wrong, SCENES["harbour"]) <= 14
    assert usable_m(2, wrong, QUAY) == FULL_RANGE_M  # one frame may be the labels' fault
    for time_s in range(3, 8):
        usable_m(time_s, wrong, SCENES["harbour"])
    assert usable_m(8, wrong, QUAY) <= 14
    assert usable_m(9, TRUE, SCENES["open sea"]) == FULL_RANGE_M


@pytest.mark.parametrize("error", [(0, -5), (6, 0), (-6, 0), (0, -9)])
@pytest.mark.parametrize("unit", [G, 1])
def test_the_accelerometer_sees_what_a_quay_hides(error, unit):
    reference = Lookout().imu(1, TRUE @ turned(*error), unit * TRUE[2]).see(coast(TRUE, 9, 30))
    assert "accelerometer" in reference.doubts[0] and worst_overstatement(reference, 9) < 1.5


@pytest.mark.parametrize("rate", [(0, 0, 0), (1e-4, 0, 0)], ids=["no gyro", "gyro"])
def test_an_orientation_that_goes_wrong_under_way_is_doubted_at_once(rate):
    lookout = Lookout()
    for step in range(1, 61):
        stated = TRUE @ turned(0, -4) if step == 60 else TRUE
        lookout.imu(step / 10, stated, G * TRUE[2], rate)
    assert lookout.see(coast(TRUE, *QUAY), 6).view.usable_range_m <= 14


def test_a_misplaced_six_axis_imu_leaves_the_fixed_mount():
    reference = Lookout().imu(1, None, (0, -G, 0)).see(coast(turned(), *QUAY))
    assert reference.view.source == "fixed" and "tilted by 90°" in reference.doubts[0]


def sail(lookout, seconds, stated, motion, has_odometry=False, waves_mps2=0.0):
    """`motion` gives speed, acceleration and turn rate. Yields at 5 Hz, beside a quay."""
    place = 0j
    heading_rad = 0.0
    for step in range(1, seconds * 50):
        time_s = step / 50
        speed, surge, turn_rate = motion(time_s)
        heading_rad += turn_rate / 50
        place += speed * np.exp(1j * heading_rad) / 50
        push = (surge + 1j * speed * turn_rate) * np.exp(1j * heading_rad)
        push += waves_mps2 * np.exp(2.3j * time_s)
        boat = Boat(time_s, (0, 0), heading_rad, np.radians(6), turn_rate, (push.real, push.imag))
        rotation = boat.pose.rotation
        lookout.imu(time_s, stated(rotation), boat.specific_force_mps2, boat.angular_velocity)
        if has_odometry and step % 5 == 0:
            lookout.odom(time_s, rotation, (place.real, place.imag))
        if step % 10 == 0 and time_s > 2:
            yield rotation, lookout.see(coast(rotation, *QUAY), time_s)


@pytest.mark.parametrize(
    ("motion", "has_odometry", "waves_mps2"),
    [
        (lambda t: (4, 0, 0.35 if t > 3 else 0), False, 0),
        (lambda t: (max(8 - 1.5 * t, 0), -1.5 if t < 16 / 3 else 0, 0), True, 0),
        (lambda t: (1.5 * t, 1.5, 0), False, 0),
        (lambda t: (2, 0, 0), False, 1.5),
    ],
    ids=["turning", "braking", "accelerating", "waves"],
)
def test_the_boats_own_motion_costs_no_range(motion, has_odometry, waves_mps2):
    for _, reference in sail(Lookout(), 9, lambda true: true, motion, has_odometry, waves_mps2):
        assert not reference.fault and reference.view.usable_range_m == FULL_RANGE_M


@pytest.mark.parametrize("stated", [None, np.eye(3)], ids=["none", "identity"])
def test_a_six_axis_imu_gives_attitude_and_heading(stated):
    results = list(sail(Lookout(), 8, lambda _: stated, lambda _: (0, 0, 0.1), waves_mps2=0.3))
    for rotation, reference in results:
        assert error_deg(reference, rotation) < 1.5 and 10 <= reference.view.usable_range_m <= 20
    assert reference.view.source == "accelerometer"
    assert reference.ego.heading_rad == pytest.approx(0.78, abs=0.03)


def test_an_orientation_of_zeros_is_believed_only_with_the_accelerometer():
    level = Lookout().imu(1, np.eye(3), (0, 0, G)).see(coast(turned(), *QUAY))
    assert (level.view.source, level.view.usable_range_m) == ("imu", FULL_RANGE_M)
    alone = Lookout().imu(1, np.eye(3)).see(coast(turned(), *QUAY))
    assert alone.view.source == "fixed" and "imu gives no roll and pitch" in alone.doubts[0]


@pytest.mark.parametrize(("scene", "source"), [((0, 0), "horizon"), (QUAY, "fixed")])
@pytest.mark.parametrize("attitude", ["auto", "odom"])
def test_planar_odometry_gives_a_place_but_no_attitude(scene, source, attitude):
    reference = Lookout(attitude=attitude).odom(1, turned(0, 0, 20)).see(coast(TRUE, *scene))
    assert reference.view.source == (source if attitude == "auto" else "fixed")
    assert reference.ego.frame == "odom"


FLIP = turned(180)
NED = turned(180, 0, 90)


@pytest.mark.parametrize(
    ("stated", "force", "next_source"),
    [
        (NED @ TRUE, G * TRUE[2], "accelerometer"),
        (NED @ TRUE, (0, 0, 0), None),
        (NED @ TRUE @ FLIP, G * TRUE[2] @ FLIP, None),
        (TRUE @ OPTICAL_TO_BODY, G * TRUE[2] @ OPTICAL_TO_BODY, None),
    ],
    ids=["NED world", "NED world alone", "NED and FRD", "optical axes"],
)
def test_other_axes_give_way_to_the_next_source_or_are_named(stated, force, next_source):
    lookout = Lookout().imu(1, stated, force)
    reference = lookout.see(coast(TRUE, *QUAY))
    if next_source:
        assert reference.view.source == next_source and error_deg(reference) < 0.1
    else:
        assert "imu" in str(reference.fault) and "ROS's axes" in str(reference.fault)
    assert lookout.see(coast(TRUE)).view.source == "horizon"
    reference = lookout.odom(1, TRUE).see(coast(TRUE, *QUAY))
    assert not reference.fault and "odom is used instead" in reference.doubts[0]


def test_an_accelerometer_can_be_switched_off_and_one_without_gravity_is_ignored():
    for lookout in (
        Lookout(use_accelerometer=False).imu(1, TRUE, -G * TRUE[2]),
        Lookout().imu(1, TRUE, (0.3, -0.1, 0.05)),
    ):
        reference = lookout.see(coast(TRUE, *QUAY))
        assert reference.view.source == "imu" and not (reference.fault or reference.doubts)


def test_good_odometry_replaces_a_doubted_imu():
    lookout = Lookout().imu(1, TRUE @ turned(0, -4)).odom(1, TRUE)
    reference = lookout.see(coast(TRUE, *SCENES["harbour"]))
    assert (reference.view.source, reference.view.usable_range_m) == ("odom", FULL_RANGE_M)


@pytest.mark.parametrize("labelling", ["true", "as if upright", "all water"])
def test_an_upside_down_camera_is_named(labelling):
    rgb, true_labels = coast(turned(180))
    labels = {
        "true": true_labels,
        "as if upright": coast()[1],
        "all water": coast(turned(), -90)[1],
    }[labelling]
    assert "upside down" in str(Lookout().imu(1, turned(0.1)).see((rgb, labels)).fault)
    assert not Lookout(camera_rpy_deg=(180, 0, 0)).see((rgb, true_labels)).fault


def test_a_camera_on_its_side_is_named():
    rgb, labels = coast()
    ripples = np.random.default_rng(0).integers(0, 30, (320, 1, 1), np.uint8)
    assert not Lookout().see((rgb + ripples[:240], labels)).fault
    assert "on its side" in str(Lookout().see((rgb + ripples.swapaxes(0, 1), labels)).fault)
