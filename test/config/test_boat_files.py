"""The parameter files for VRX and for mavros, on bags with those projects' own names."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from pansr_core.bags.writer import header, make, new_bag
from pansr_core.messages.basics import image_message, point, quaternion, transform_message
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY, Pose, rotation_of
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.parameter_file import read_parameter_file
from pansr_core.simulation.boat import calibration_of
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Camera, Scene
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY

CONFIG = Path(__file__).parents[2] / "config"
FRAMES = 3
DRAUGHT_M = 0.09
PITCH_RAD = np.radians(15)
CAMERA = Camera(640, 360, np.radians(80), (0, 0, 1.5 - DRAUGHT_M), pitch_rad=PITCH_RAD)
BUOY_RANGE_M = 10

WAMV = "wamv/wamv/base_link"
WAMV_CAMERA = f"{WAMV}/front_left_camera_sensor"
WAMV_IMU_LINK = "wamv/wamv/imu_wamv_link"
WAMV_IMU = f"{WAMV_IMU_LINK}/imu_wamv_sensor"


@pytest.fixture(scope="module")
def picture():
    return render(Scene((Body(BUOY, buoy(0.7), (BUOY_RANGE_M, 0)),)), CAMERA).rgb


def camera_messages(prefix, time_ns, frame, picture):
    stamped = header(time_ns, frame)
    calibration = calibration_of(CAMERA)
    fields = {name: np.array(getattr(calibration, name), float) for name in "krp"}
    fields |= {"width": CAMERA.width, "height": CAMERA.height}
    return {
        f"{prefix}/camera_info": make("sensor_msgs/CameraInfo", header=stamped, **fields),
        f"{prefix}/image_raw": image_message(make, stamped, picture),
    }


def imu_message(time_ns, frame):
    return make(
        "sensor_msgs/Imu",
        header=header(time_ns, frame),
        orientation=quaternion(make, rotation_of(1e-4, 1e-4, 1)),
        linear_acceleration=point(make, (0, 0, 9.81), "Vector3"),
    )


def odometry_message(time_ns, child):
    place = make(
        "geometry_msgs/Pose",
        position=point(make, (-532, 162, 0)),
        orientation=quaternion(make, rotation_of(1e-4, 1e-4, 1)),
    )
    pose = make("geometry_msgs/PoseWithCovariance", pose=place)
    return make("nav_msgs/Odometry", header=header(time_ns, "map"), child_frame_id=child, pose=pose)


def links_message(time_ns, *links):
    transforms = [
        transform_message(make, header(time_ns, parent), child, pose)
        for parent, child, pose in links
    ]
    return make("tf2_msgs/TFMessage", transforms=transforms)


def wamv_messages(time_ns, picture):
    """Gazebo's sensors, and the IMU's revolute joint, come on /tf."""
    cameras = "/wamv/sensors/cameras/front_left_camera_sensor"
    optical = (WAMV_CAMERA, f"{WAMV_CAMERA}_optical", Pose(OPTICAL_TO_BODY, np.zeros(3)))
    return {
        "/tf_static": links_message(time_ns, optical),
        "/tf": links_message(
            time_ns,
            (WAMV, WAMV_CAMERA, Pose(rotation_of(0, PITCH_RAD, 0), np.array([0.75, 0.1, 1.5]))),
            (WAMV, WAMV_IMU_LINK, Pose(np.eye(3), np.array([0.3, -0.2, 1.3]))),
            (WAMV_IMU_LINK, WAMV_IMU, IDENTITY),
        ),
        "/wamv/sensors/imu/imu/data": imu_message(time_ns, WAMV_IMU),
        **camera_messages(cameras, time_ns, WAMV_CAMERA, picture),
        **camera_messages(f"{cameras}/optical", time_ns, f"{WAMV_CAMERA}_optical", picture),
    }


def replayed(pansr, folder, file, messages_at, *settings):
    """The summary, and the rows of the buoy."""
    with new_bag(folder / "in") as bag:
        for time_ns in range(40 * 10**9, 40 * 10**9 + FRAMES * 10**8, 10**8):
            for topic, message in messages_at(time_ns).items():
                bag.write(topic, time_ns, message)
    options = [part for setting in ("model=lite", *settings) for part in ("--set", setting)]
    status, printed = pansr(
        "replay", folder / "in", "--params", CONFIG / file, "--out", folder / "out", *options
    )
    assert status == 0, printed
    with (folder / "out/obstacles.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["class_name"] == "buoy"]
    return json.loads((folder / "out/summary.json").read_text()), rows


def assert_sees_the_buoy(summary, rows):
    assert summary["frames_with_scan"] == len(rows) == FRAMES
    assert float(rows[-1]["range_m"]) == pytest.approx(BUOY_RANGE_M - 0.35, abs=0.5)
    assert abs(float(rows[-1]["bearing_deg"])) < 1


@pytest.mark.parametrize("file", ["vrx_wamv.yaml", "ardupilot_boat.yaml"])
def test_every_name_is_a_parameter(file):
    values = read_parameter_file(CONFIG / file)
    values.pop("use_sim_time", None)
    NodeParameters.parse(values, pytest.fail)


@pytest.mark.parametrize("has_ground_truth", [False, True])
def test_the_wamv_sees_a_buoy(pansr, tmp_path, picture, has_ground_truth):
    def messages_at(time_ns):
        odometry = odometry_message(time_ns, "wamv/base_link")
        extra = {"/wamv/sensors/position/ground_truth_odometry": odometry}
        return (extra if has_ground_truth else {}) | wamv_messages(time_ns, picture)

    summary, rows = replayed(pansr, tmp_path, "vrx_wamv.yaml", messages_at)
    assert_sees_the_buoy(summary, rows)
    assert (rows[-1]["track_frame"] == "map") == has_ground_truth


@pytest.mark.parametrize("is_filled_in", [False, True])
def test_a_mavros_boat_has_scans_once_its_camera_is_filled_in(
    pansr, tmp_path, picture, is_filled_in
):
    def messages_at(time_ns):
        return {
            "/mavros/imu/data": imu_message(time_ns, "base_link"),
            "/mavros/imu/data_raw": make("sensor_msgs/Imu", header=header(time_ns, "base_link")),
            "/mavros/local_position/odom": odometry_message(time_ns, "base_link"),
            **camera_messages("/camera", time_ns, "camera", picture),
        }

    mount = ("camera_xyz_m=[0.5,0,1.11]", "camera_rpy_deg=[0,15,0]", "water_z=-0.3")
    settings = mount if is_filled_in else ()
    summary, rows = replayed(pansr, tmp_path, "ardupilot_boat.yaml", messages_at, *settings)
    if is_filled_in:
        assert_sees_the_buoy(summary, rows)
        assert rows[-1]["track_frame"] == "map"
    else:
        assert summary["frames_with_scan"] == 0
