"""Ranges, scans and blindness on label images whose geometry is worked out by hand."""

import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from voyages import beam, quaternion

from pansr_core.errors import PansrError
from pansr_core.messages.sensors import read_imu
from pansr_core.navigation.faults import BlindError, NotSetUpError
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.navigator import Navigator
from pansr_core.navigation.scans.ground_grid import ground_grid
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.classes import (
    BUOY,
    LARS_CLASSES,
    SKY,
    STATIC_OBSTACLE,
    VOID_SEGMENT,
    WATER,
)
from pansr_core.structures.segmentation import Obstacle, Segmentation
from pansr_core.support.pictures import write_picture

K = (500, 0, 320, 0, 500, 240, 0, 0, 1)
PINHOLE = Calibration(640, 480, K)
PICTURE = np.broadcast_to(np.uint8(np.linspace(200, 50, 480))[:, None, None], (480, 640, 3)).copy()


def sea(*blocks):
    """A level view with the horizon at row 240. Each block is (label, left, top, right, bottom)."""
    panoptic = np.full((480, 640), WATER.id, np.uint16)
    panoptic[:240] = SKY.id
    for label, left, top, right, bottom in blocks:
        panoptic[top:bottom, left:right] = label
    things = (
        Obstacle(b[0], BUOY, 1, b[1:], 1, (0, 0)) for b in blocks if 1000 <= b[0] < VOID_SEGMENT
    )
    return Segmentation(panoptic, tuple(things), LARS_CLASSES)


def navigator(calibration=PINHOLE, **settings):
    usual = {
        "mount": "parameters",
        "camera_xyz_m": (0, 0, 2),
        "attitude": "fixed",
        "fixed_attitude_error_deg": 0.5,
        "check_water_appearance": False,  # PICTURE is a bare gradient, as a covered lens gives
    }
    sensors = Sensors(NavigationSettings(**usual | settings))
    sensors.calibration = calibration
    return sensors, Navigator(sensors)


def navigate(segmentation, picture=PICTURE, **settings):
    return navigator(**settings)[1].update(picture, segmentation, 5.0, "camera")


def test_range_bearing_and_width_worked_by_hand():
    # Its foot is 50.5 px below the horizon: 2 m * 500 / 50.5 = 19.8 m ahead, and 7.2 m to port.
    result = navigate(sea((1000, 133, 270, 144, 291)))
    assert np.degrees(result.bearings_rad[0]) == pytest.approx(20, abs=0.02)
    assert result.positions.ranges_m[0] == pytest.approx(19.8 / np.cos(np.radians(20)), rel=0.005)
    np.testing.assert_allclose(result.positions.xy_m[0], (19.8, 7.2), rtol=0.01)
    assert (
        result.positions.widths_m[0] == pytest.approx(0.41, abs=0.02)
        and not result.is_upper_bound[0]
    )

    scan = result.scan
    clockwise = result.scan.for_mavros()
    assert scan.range_max == 55 and 16 < beam(scan, 20) < 18.5 and beam(scan, -20) == np.inf
    assert np.isnan([beam(scan, 40), beam(scan, -180), beam(clockwise, 40)]).all()
    assert len(clockwise.ranges) == 72 and beam(clockwise, -20) == pytest.approx(beam(scan, 20))
    assert int(np.float32(beam(clockwise, 20)) * 100) == 5501  # ArduPilot's clear


def test_mount_and_water_height_worked_by_hand():
    # The middle of a camera 3 m above the water, pitched down by 10°, is 17.0 m away.
    panoptic = sea((WATER.id, 0, 152, 640, 480), (1000, 318, 230, 323, 240))
    result = navigate(
        panoptic, camera_xyz_m=(1.5, 0.5, 2.5), camera_rpy_deg=(0, 10, 90), water_z=-0.5
    )
    np.testing.assert_allclose(result.positions.xy_m[0], (0, 17.11), atol=0.02)
    np.testing.assert_allclose(result.geometry.view.level_in_base.position, (1.5, 0.5, -0.5))


@pytest.mark.parametrize("turns", range(4))
def test_a_camera_on_its_side_or_upside_down(turns):
    upright = sea((1000, 133, 270, 144, 291), (STATIC_OBSTACLE.id, 400, 440, 420, 480))
    turned = Segmentation(np.rot90(upright.panoptic, turns).copy(), upright.obstacles, LARS_CLASSES)
    height, width = turned.panoptic.shape
    calibration = Calibration(
        width, height, (500, 0, width / 2 - 0.5, 0, 500, height / 2 - 0.5, 0, 0, 1)
    )
    result = navigate(
        turned,
        np.rot90(PICTURE, turns).copy(),
        calibration=calibration,
        camera_rpy_deg=(90 * turns, 0, 0),
    )
    np.testing.assert_allclose(result.positions.xy_m[0], (19.6, 7.1), rtol=0.01)
    assert beam(result.scan, -10) == pytest.approx(1.02)


def test_the_imus_own_mount_and_the_time_offset_are_respected():
    sensors, _ = navigator(attitude="auto", imu_rpy_deg=(180, 0, 90))
    boat = rotation_of(0.1, -0.05, 1)
    stamp = SimpleNamespace(sec=5, nanosec=0)
    (x, y, z, w) = quaternion(boat @ rotation_of(np.pi, 0, np.pi / 2))
    fields = {
        "header": SimpleNamespace(stamp=stamp, frame_id="imu"),
        "orientation": SimpleNamespace(x=x, y=y, z=z, w=w),
        "linear_acceleration_covariance": [-1],
    }
    read_imu(sensors, SimpleNamespace(orientation_covariance=[-1], **fields))
    assert sensors.attitude(5) is None
    read_imu(sensors, SimpleNamespace(orientation_covariance=[0], **fields))
    np.testing.assert_allclose(sensors.attitude(5)[1], boat, atol=1e-9)

    assert "stale attitude" in str(Navigator(sensors).update(PICTURE, sea(), 5.5, "").fault)
    sensors.settings = sensors.settings.model_copy(update={"time_offset_s": -0.5})
    assert Navigator(sensors).update(PICTURE, sea(), 5.5, "").geometry.view.source == "imu"


@given(
    st.integers(0, 639),
    st.integers(262, 478),
    st.sampled_from([STATIC_OBSTACLE.id, VOID_SEGMENT, SKY.id]),
)
@settings(max_examples=30)
def test_one_pixel_of_anything_but_water_ends_its_beam(column, row, label):
    scan = navigate(sea((label, column, row, column + 1, row + 1))).scan
    ahead = 2 * 500 / (row + 0.5 - 240)
    aside = ahead * (320 - column) / 500
    assert (
        0.6 * np.hypot(ahead, aside)
        < beam(scan, np.degrees(np.arctan2(aside, ahead)))
        < np.hypot(ahead, aside)
    )
    assert np.isfinite(scan.ranges).sum() <= 2 and np.isfinite(scan.for_mavros().ranges).any()


def test_far_cut_and_hidden_obstacles():
    result = navigate(
        sea(
            (1000, 100, 230, 110, 250),
            (1001, 300, 400, 340, 480),
            (1002, 500, 270, 520, 300),
            (1003, 480, 290, 540, 320),
        )
    )
    assert np.isnan(result.positions.ranges_m[0]) and np.isfinite(result.bearings_rad).all()
    assert result.is_upper_bound.tolist() == [False, True, True, False]
    assert beam(result.scan, 0) == pytest.approx(1.02)  # too close, which -inf would hide


def test_an_obstacle_without_pixels_still_blocks_its_beams():
    erased = Obstacle(0, BUOY, 0.9, (310, 270, 330, 291), 0, (320, 290))
    result = navigate(Segmentation(sea().panoptic, (erased,), LARS_CLASSES))
    assert (
        result.positions.ranges_m[0] == pytest.approx(19.6, rel=0.01)
        and beam(result.scan, 0) < 19.6
    )


@pytest.mark.parametrize("form", ["polygon", "picture"])
def test_the_own_boat_is_masked_out(form, tmp_path):
    write_picture(
        tmp_path / "bow.png", np.pad(np.ones((10, 24, 3), np.uint8), ((38, 0), (20, 20), (0, 0)))
    )
    polygon = {"own_boat_polygon": "[[0.31, 1], [0.31, 0.79], [0.69, 0.79], [0.69, 1]]"}
    mask = polygon if form == "polygon" else {"own_boat_mask": str(tmp_path / "bow.png")}
    bow = (1000, 220, 390, 420, 480)
    result = navigate(sea(bow), **mask)
    assert not result.obstacles and not np.isfinite(result.scan.ranges).any()
    result = navigate(sea(bow, (1001, 300, 340, 340, 390)), **mask)
    assert result.is_upper_bound.tolist() == [True] and beam(result.scan, 0) == pytest.approx(1.02)
    with pytest.raises(PansrError, match="fractions"):
        navigate(sea(), own_boat_polygon="[[0, 480], [320, 300], [640, 480]]")


def test_the_costmap_grid_keeps_a_one_pixel_obstacle():
    segmentation = sea((1000, 322, 290, 323, 291), (STATIC_OBSTACLE.id, 321, 289, 322, 290))
    field, view, water = navigate(segmentation).geometry
    classes, points = ground_grid(segmentation, water, field, view)
    assert classes.shape == points.shape[:2] == (160, 214) and (classes == BUOY.id).sum() == 1
    assert (
        15 < points[classes == BUOY.id][0, 0] < 19.8 and np.isnan(points[classes == SKY.id]).all()
    )
    np.testing.assert_allclose(points[113, 106], (10, 0.02, 0), atol=0.01)  # pixel (319, 340)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"calibration": None}, "no CameraInfo"),
        ({"calibration": Calibration(640, 480, (0,) * 9)}, "not calibrated"),
        ({"calibration": Calibration(1280, 960, K)}, "describes 1280x960"),
        ({"calibration": Calibration(640, 480, K, "omni", (0.1,))}, "'omni'"),
        ({"mount": "tf"}, "does not connect the camera's frame 'camera'"),
        ({"camera_xyz_m": (0, 0, 0)}, "0.00 m above the water"),
    ],
)
def test_without_geometry_nothing_is_invented(settings, named):
    result = navigate(sea((1000, 133, 270, 144, 291)), **settings)
    assert isinstance(result.fault, NotSetUpError) and named in str(result.fault)
    assert result.scan is None and result.tracks.ids.tolist() == [1]
    assert np.isnan(
        [*result.bearings_rad, *result.positions.ranges_m, *result.tracks.xy_m[0]]
    ).all()


@pytest.mark.parametrize(("level", "named"), [(6, "black"), (250, "white"), (120, "covered")])
def test_a_blind_picture_gives_no_scan(level, named):
    noisy = np.random.default_rng(0).normal(level, 4, PICTURE.shape).clip(0, 255).astype(np.uint8)
    result = navigate(sea(), noisy)
    assert (
        result.scan is None and isinstance(result.fault, BlindError) and named in str(result.fault)
    )


def test_a_frame_without_a_scan_is_freed_without_the_garbage_collector():
    _, uncalibrated = navigator(calibration=None)
    black = 0 * PICTURE
    alive = weakref.ref(black)
    result = uncalibrated.update(black, sea(), 5.0, "camera")
    del black
    assert "black" in str(result.fault) and alive() is None


def test_other_ways_to_be_blind():
    assert "above the horizon" in str(navigate(sea((WATER.id, 0, 0, 640, 480))).fault)
    assert "not in view" in str(
        navigate(sea((SKY.id, 0, 0, 640, 480)), camera_rpy_deg=(0, -90, 0)).fault
    )
    assert "no orientation has arrived on imu" in str(navigate(sea(), attitude="imu").fault)
    _, frozen = navigator()
    faults = [
        str(frozen.update(PICTURE, sea(), stamp, "").fault) for stamp in (5, 5.5, 5.5, 6.1, 1)
    ]
    assert faults == [
        "None",
        "None",
        "clock fault: the images' stamps do not advance",
        "the picture is frozen",
        "None",
    ]
