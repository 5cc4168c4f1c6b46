"""What a calibration finds, and what it refuses to, with exact labels in place of a model's."""

import numpy as np
import pytest
from calibration_trips import BOW, Eye, Trip, simulated, turn, warped, write_trip

from pansr_core.bags.reader import open_bag
from pansr_core.bags.topics import Topics
from pansr_core.calibration.boat import calibrate_boat, choose_span
from pansr_core.calibration.height import KnownDistance
from pansr_core.calibration.inputs import find_inputs
from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.field_of_view import OwnBoat
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.simulation.scene import Body, Camera, Scene, Shore, Weather
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY

FAR_SHORE = Shore((3000, 2500), (3000, -500), 200)
SMALL = {"size": (240, 180), "seconds": 8, "rate_hz": 4}


def still_life(scene, **camera):
    """Warping one picture is far quicker than rendering each."""
    photographer = Camera(800, 640, np.radians(100), **camera)
    rgb, segmentation = simulated(scene)(photographer, 0)
    return warped(rgb, photographer, segmentation)


@pytest.fixture(scope="module")
def coast():
    return still_life(Scene(shores=(FAR_SHORE,)))


@pytest.fixture
def calibrated(tmp_path):
    def run(trip, look, distances=None, **values):
        model = write_trip(tmp_path / "bag", trip, look)
        return again(tmp_path / "bag", model, distances, **values)

    return run


def again(path, model, distances=None, **values):
    with open_bag(path) as bag:
        inputs = find_inputs(bag.kinds, values, Topics(), pytest.fail)
        span, _ = choose_span(bag, 0, None)
        return calibrate_boat(bag, inputs, model, span, distances or {}, path / "boat.yaml")


def parameters_of(report, camera=""):
    return NodeParameters.parse(report.values, pytest.fail).cameras[camera]


def check_mount(report, eye, camera=""):
    written = parameters_of(report, camera)
    assert written.mount == "parameters"
    assert written.camera_rpy_deg[:2] == pytest.approx(eye.rpy_deg[:2], abs=0.3)
    assert written.camera_rpy_deg[2] == pytest.approx(eye.rpy_deg[2], abs=1.5)
    assert written.time_offset_s == pytest.approx(eye.offset_s, abs=0.015)
    (findings,) = [one.findings for one in report.cameras if one.name == camera]
    for finding, truth in zip(findings[:4], (*eye.rpy_deg, eye.offset_s), strict=True):
        assert finding.estimate.admits(truth), finding


def pinned(**changes):
    """A trip for a still life, which shows no travel."""
    return Trip(**{"has_odometry": False, "size": (240, 180), "rate_hz": 4} | changes)


@pytest.mark.parametrize("seed", range(2))
def test_a_wrong_mount_and_a_late_clock_are_corrected(calibrated, coast, seed):
    random = np.random.default_rng(seed)
    eye = Eye(
        rpy_deg=tuple(random.uniform(-5, 5, 3)),
        tf_rpy_deg=(0, 0, 0),
        offset_s=(-0.6, 0.35)[seed],
        hulls=(BOW,),
    )
    trip = pinned(eyes=(eye,), imu_rpy_deg=(180, 0, 90), seed=seed)
    report = calibrated(trip, coast)
    check_mount(report, eye)
    written = parameters_of(report)
    assert turn(written.imu_rpy_deg) == pytest.approx(turn(trip.imu_rpy_deg), abs=1e-4)
    assert written.camera_xyz_m == eye.xyz_m
    mask = OwnBoat(written).mask(trip.size[::-1])
    assert mask[eye.mask(trip.size)].mean() > 0.99
    assert np.mean(mask & ~eye.mask(trip.size)) < 0.02


def test_the_horizon_alone_gives_the_offset_and_a_side_cameras_yaw(calibrated):
    eye = Eye(rpy_deg=(1, 4, 90), tf_rpy_deg=None)
    look = still_life(Scene(weather=Weather(clouds=0)), yaw_rad=np.pi / 2)
    report = calibrated(pinned(eyes=(eye,), imu_noise_deg=0.05), look)
    check_mount(report, eye)
    assert "horizon" in report.cameras[0].findings.offset.estimate.source
    assert "own_boat_polygon" not in report.values
    assert "no scans until the height is known" in " ".join(report.lines())


def test_a_turned_imu_without_a_mount_is_found_by_the_odometry(calibrated, coast):
    eye = Eye(tf_rpy_deg=None)
    trip = pinned(eyes=(eye,), imu_rpy_deg=(180, 0, 90), has_odometry=True)
    report = calibrated(trip, coast)
    check_mount(report, eye)
    assert turn(report.values["imu_rpy_deg"]) == pytest.approx(turn(trip.imu_rpy_deg), abs=0.02)


def test_a_six_axis_imu_serves_too(calibrated, coast):
    trip = pinned(imu="six_axis")
    check_mount(calibrated(trip, coast), trip.eyes[0])


def test_every_camera_gets_its_own_values(calibrated, coast):
    eyes = (Eye("bow"), Eye("mast", (-3, 8, 10), (0, 0, 3), (0, 5, 8), offset_s=0.2))
    report = calibrated(pinned(eyes=eyes), coast)
    for eye in eyes:
        check_mount(report, eye, eye.name)
        assert parameters_of(report, eye.name).image_topic == f"/{eye.name}/image_raw"


def test_a_gimbal_keeps_its_mount_and_gets_a_correction(calibrated, coast):
    eye = Eye(pan_deg=8)
    written = parameters_of(calibrated(pinned(eyes=(eye,)), coast))
    assert written.mount == "tf"
    whole = turn(eye.tf_rpy_deg) @ turn(written.camera_correction_rpy_deg)
    assert whole[2] == pytest.approx(turn(eye.rpy_deg)[2], abs=np.radians(0.3))
    assert written.time_offset_s == pytest.approx(eye.offset_s, abs=0.015)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"imu": "identity"}, "always says level"),
        ({"imu": "none"}, "nothing in the bag measures"),
        ({"imu_rpy_deg": (180, 0, 0), "eyes": (Eye(tf_rpy_deg=None),)}, "imu_rpy_deg"),
        ({"eyes": (Eye(offset_s=2.3),), "imu_noise_deg": 3}, "attitude"),
    ],
)
def test_an_unusable_imu_changes_nothing(calibrated, coast, changes, cause):
    report = calibrated(pinned(**changes | {"seconds": 5}), coast)
    assert not report.values.keys() & {"mount", "camera_rpy_deg", "time_offset_s"}
    assert cause in report.cameras[0].findings.pitch.advice


def test_a_boat_without_an_imu_is_levelled_on_average(calibrated, coast):
    trip = pinned(imu="none", rocking_deg=0.4)
    report = calibrated(trip, coast, attitude="horizon")
    assert report.values["camera_rpy_deg"] == pytest.approx(trip.eyes[0].rpy_deg, abs=0.3)
    assert "time_offset_s" not in report.values


def test_a_moored_boat_gets_no_offset_yaw_or_mask(calibrated, coast):
    pier = Eye(hulls=(BOW,), tf_rpy_deg=(0, 2, 3))
    trip = pinned(eyes=(pier,), rocking_deg=0.02, weaving_deg=0, seconds=6)
    report = calibrated(trip, coast, time_offset_s=0.25)
    assert report.values["camera_rpy_deg"] == pytest.approx([2, 5, 3], abs=0.3)
    assert report.values["time_offset_s"] == 0.25
    assert not report.values.keys() & {"own_boat_polygon", "own_boat_mask"}
    assert "pier" in report.cameras[0].mask.sentence


@pytest.mark.parametrize(
    ("shore", "changes"),
    [
        (Shore((40, 200), (40, -200), 3, (130, 125, 118), 0), {"speed_mps": 0}),  # a quay
        (Shore((70, 300), (70, -300), 7), {}),  # low enough to pass for far hills
        (Shore((70, 300), (70, -300), 7), {"has_odometry": False}),
    ],
)
def test_a_near_shore_is_no_horizon(calibrated, shore, changes):
    report = calibrated(Trip(**SMALL | changes), simulated(Scene(shores=(shore,))))
    assert "camera_rpy_deg" not in report.values
    assert "far shore" in report.cameras[0].findings.pitch.advice


def test_the_height_comes_from_a_passed_buoy_or_from_a_distance(tmp_path):
    eye = Eye(tf_height_m=1.4)
    trip = Trip((eye,), **SMALL | {"size": (320, 240)}, speed_mps=2.5)
    scene = Scene((Body(BUOY, buoy(1.2), (30, -4)),))
    model = write_trip(tmp_path / "bag", trip, simulated(scene))
    report = again(tmp_path / "bag", model, water_z=-0.2)
    assert report.cameras[0].findings.height.estimate.admits(2)
    assert report.values["camera_xyz_m"] == pytest.approx([0.5, 0, 1.8], abs=0.1)

    # The frame at 7.507 s, and the buoy's near side.
    range_m = np.hypot(30 - 0.5 - 2.5 * 7.507, 4) - 0.46
    report = again(tmp_path / "bag", model, {"": KnownDistance(range_m, 7.4, None)})
    assert report.values["camera_xyz_m"][2] == pytest.approx(2, abs=0.08)
    report = again(tmp_path / "bag", model, {"": KnownDistance(range_m, 7.4, (160, 10))})
    assert report.values["camera_xyz_m"][2] == 1.4
    with pytest.raises(PansrError, match="outside the 320x240 picture"):
        again(tmp_path / "bag", model, {"": KnownDistance(range_m, 7.4, (400, 10))})


def test_a_boat_under_way_gives_no_height(calibrated):
    oncoming = Body(BOAT, boat(3), (42, -5), np.pi, velocity_mps=(-1.5, 0))
    report = calibrated(Trip(**SMALL, speed_mps=2), simulated(Scene((oncoming,))))
    assert report.cameras[0].findings.height.estimate is None
    assert report.values["camera_xyz_m"][2] == 2


@pytest.mark.parametrize("speed_mps", [0, 1.5])
def test_things_that_come_no_nearer_give_no_height(calibrated, speed_mps):
    buoys = (Body(BUOY, buoy(1.2), (14, -3)), Body(BUOY, buoy(1.2), (18, 4)))
    trip = pinned(has_odometry=True, speed_mps=speed_mps, seconds=6)
    report = calibrated(trip, still_life(Scene(buoys)))
    assert report.cameras[0].findings.height.estimate is None
    assert report.values["camera_xyz_m"][2] == 2


def test_a_mount_that_is_far_off_is_reported_and_not_corrected(tmp_path, coast):
    calm = {"rocking_deg": 0.02, "weaving_deg": 0, "seconds": 3}
    trips = {
        "upright": pinned(eyes=(Eye(tf_rpy_deg=(180, 2, 0)),), **calm),
        "disagree by 9": pinned(eyes=(Eye(tf_rpy_deg=(2, 5, 93)),), seconds=8),
    }
    for cause, trip in trips.items():
        report = again(tmp_path / cause, write_trip(tmp_path / cause, trip, coast))
        assert "camera_rpy_deg" not in report.values
        assert cause in " ".join(report.lines())


def test_a_camera_that_the_bag_lacks_keeps_its_mount_on_tf(calibrated, coast):
    eye = Eye("bow")
    report = calibrated(pinned(eyes=(eye,), seconds=6), coast, cameras=["bow", "aft"])
    written = parameters_of(report, "bow")
    assert written.mount == "tf"
    whole = turn(eye.tf_rpy_deg) @ turn(written.camera_correction_rpy_deg)
    assert whole[2] == pytest.approx(turn(eye.rpy_deg)[2], abs=np.radians(0.3))
    assert report.notes == ["aft: not in the bag"]
