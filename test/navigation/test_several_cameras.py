"""Each camera's parameters, and the merged scan against exact scenes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.navigator import Navigator
from pansr_core.navigation.scans.free_water import BEAMS, beam_of
from pansr_core.navigation.scans.merged_scan import merge_scans
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.parameter_file import read_parameter_file
from pansr_core.simulation.boat import calibration_of
from pansr_core.simulation.scene import Camera
from pansr_core.structures.classes import LARS_CLASSES, STATIC_OBSTACLE, WATER
from pansr_core.structures.segmentation import Segmentation

CAMERA = Camera(320, 180)
TEXTURE = np.random.default_rng(0).integers(0, 2, (180, 1, 1), np.uint8).cumsum(
    0, np.uint8
) * np.ones((320, 3), np.uint8)


def test_a_camera_replaces_only_its_own_parameters(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**/pansr: {ros__parameters: {cameras: [bow, port], max_rate_hz: 5, other: {node: 1},"
        " port: {max_rate_hz: 2}, bow.own_boat_polygon: '[[0, 1], [1, 1], [1, 0]]'}}"
    )
    warnings = []
    bow, port = NodeParameters.parse(
        read_parameter_file(tmp_path / "p.yaml"), warnings.append
    ).cameras.values()
    assert (bow.max_rate_hz, port.max_rate_hz, port.own_boat_polygon) == (5, 2, "")
    assert bow.own_boat_polygon and bow.level_frame == "pansr_level_bow" and len(warnings) == 1


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"prot.required": False}, "'prot' is not listed in cameras"),
        ({"port.requierd": False}, "did you mean 'required'"),
        ({"port.model": "lite"}, "all cameras share model"),
        ({"port.max_rate_hz": -1}, "parameters of port: max_rate_hz"),
        ({"cameras": ["bow", "bow"]}, "different names"),
        ({"cameras": ["bow/left"]}, "different names"),
        ({"cameras": "bow"}, "cameras: "),
    ],
)
def test_mistakes_are_named(values, named):
    with pytest.raises(PansrError, match=named):
        NodeParameters.parse({"cameras": ["bow", "port"]} | values, print)


def navigation_of(discs, mount, yaw, place=0j, heading=0.0, time_s=1.0):
    """Of a camera 3 m up, over water with flat discs (centre, radius). Places are x + iy."""
    mounted = {
        "camera_xyz_m": (mount.real, mount.imag, 3),
        "camera_rpy_deg": (0, 0, np.degrees(yaw)),
        "check_water_appearance": False,  # TEXTURE is a bare gradient, as a covered lens gives
    }
    sensors = Sensors(
        NavigationSettings(mount="parameters", max_range_m=40, attitude_error_deg=0.05, **mounted)
    )
    sensors.calibration = calibration_of(CAMERA)
    sensors.odom.add(
        time_s, tuple(Rotation.from_euler("z", heading).as_quat()), (place.real, place.imag, 0)
    )
    rows, columns = np.indices((180, 320))
    right, down, _ = np.linalg.inv(CAMERA.matrix) @ [
        columns.ravel(),
        rows.ravel(),
        np.ones(rows.size),
    ]
    on_water = 3 / np.maximum(down, 1e-6) * (1 - 1j * right)
    points = place + np.exp(1j * heading) * (mount + np.exp(1j * yaw) * on_water)
    is_water = np.all(
        [down > 0, *(np.abs(points - centre) > radius for centre, radius in discs)], 0
    )
    labels = np.where(is_water, WATER.id, STATIC_OBSTACLE.id).astype(np.uint16).reshape(180, 320)
    return Navigator(sensors).update(TEXTURE, Segmentation(labels, (), LARS_CLASSES), time_s, "")


def test_parallax_and_the_boats_motion_are_allowed_for():
    discs = [(20j, 1.5), (25, 1.5)]
    earlier = navigation_of(discs, -3 + 1j, np.pi / 2, place=-2 + 0j, heading=0.2, time_s=0.5)
    scan, level = merge_scans([earlier, navigation_of(discs, 4 + 0j, 0)])
    ahead, aside, between, astern = scan.ranges[beam_of(np.radians([0, 90, 50, -179]))]
    # The discs begin at 23.5 and 18.5 m, and a beam ends up to three pixels early.
    assert 21 < ahead < 23.5 and 17 < aside < 18.5 and np.isnan([between, astern]).all()
    assert np.isposinf(scan.ranges[beam_of(np.radians([-15, 120]))]).all()
    assert scan.range_max == 36 and np.allclose(level.position, 0)


@settings(max_examples=25)
@given(st.integers(0, 2**31))
def test_no_merged_beam_is_free_through_an_obstacle(seed):
    random = np.random.default_rng(seed)
    discs = [(random.uniform(20, 30) * np.exp(1j * random.uniform(-2, 2)), 2) for _ in range(8)]
    mounts = random.uniform(-3, 3, 3) + 1j * random.uniform(-1, 1, 3)
    scan, _ = merge_scans(
        [navigation_of(discs, m, yaw) for m, yaw in zip(mounts, (-1, 0, 1), strict=True)]
    )
    assert np.isposinf(scan.ranges).any() and np.isfinite(scan.ranges).any()
    for centre, _ in discs:
        assert not scan.ranges[beam_of(np.angle(centre)) % BEAMS] > abs(centre)
