"""Clouds and depth images, as drivers write them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lidar_voyages import LidarVoyage
from rosbags.typesys import Stores, get_typestore

from pansr_core.bags.writer import header, make
from pansr_core.errors import PansrError
from pansr_core.messages.depth_images import decode_depth
from pansr_core.messages.point_clouds import decode_cloud
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.ranging.range_sensors import RangeSensor, Reading
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.scene import Scene

STAMP_S = 1_700_000_000
XYZ = np.float32([[1, 2, np.nan, 4, 5, 6], [0, -1, np.nan, 3, 2, 1], [9, 8, np.nan, 6, 5, 4]])
DELAYS_S = np.linspace(0, 0.1, 6)
DATATYPES = {"u1": 2, "u2": 4, "u4": 6, "f4": 7, "f8": 8}
CALIBRATION = Calibration(4, 2, (2, 0, 1.5, 0, 2, 0.5, 0, 0, 1))


def cloud(layout, times=None, height=1, padding=0, **changes):
    """`layout` is like `x:<f4 y:<f4`."""
    points = np.zeros(6, [tuple(entry.split(":")) for entry in layout.split()])
    for name, values in (dict(zip("xyz", XYZ, strict=True)) | (times or {})).items():
        if name in points.dtype.names:
            points[name] = values
    fields = [
        make("sensor_msgs/PointField", name=name, offset=offset, datatype=DATATYPES[kind.str[1:]])
        for name, (kind, offset) in points.dtype.fields.items()
    ]
    rows = np.pad(points.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
    values = {
        "header": header(10**9, "lidar"),
        "height": height,
        "width": 6 // height,
        "fields": fields,
        "is_bigendian": ">" in layout,
        "point_step": points.itemsize,
        "row_step": rows.shape[1],
        "data": rows.ravel(),
    }
    return make("sensor_msgs/PointCloud2", **values | changes)


def depth(pixels, encoding, **changes):
    values = {
        "height": 2,
        "width": 4,
        "encoding": encoding,
        "is_bigendian": pixels.dtype.byteorder == ">",
        "step": pixels.nbytes // 2,
        "data": pixels.ravel().view(np.uint8),
    }
    return make("sensor_msgs/Image", **values | changes)


@pytest.mark.parametrize(
    "message",
    [
        cloud("x:<f4 y:<f4 z:<f4"),
        cloud("intensity:u1 z:<f4 ring:<u2 x:<f4 y:<f4"),
        cloud("x:<f8 y:<f8 z:<f8", height=2, padding=5),
        cloud("x:>f4 y:>f4 z:>f4 rgb:>u4", height=3),
        cloud("x:<f4 y:<f4 z:<f4", row_step=0),
        cloud("x:<f4 y:<f4 z:<f4 t:<u4"),
        cloud("x:<f4 y:<f4 z:<f4 time:<f4", {"time": np.nan}),
    ],
)
def test_every_layout_gives_the_same_returns(message):
    returns = decode_cloud(message, STAMP_S)
    np.testing.assert_array_equal(returns.xyz_m, XYZ)
    assert returns.delays_s is None


@pytest.mark.parametrize(
    ("field", "times", "first_s"),
    [
        ("t:<u4", DELAYS_S * 1e9, 0),
        ("time:<f4", DELAYS_S - 0.1, -0.1),
        ("timestamp:<f8", STAMP_S + DELAYS_S, 0),
        ("timestamp:<f8", (STAMP_S + DELAYS_S) * 1e9, 0),
    ],
)
def test_each_drivers_point_times_are_read(field, times, first_s):
    message = cloud(f"x:<f4 y:<f4 z:<f4 {field}", {field.partition(":")[0]: times})
    assert decode_cloud(message, STAMP_S).delays_s == pytest.approx(first_s + DELAYS_S, abs=1e-5)


def test_a_ros_1_cloud_is_read():
    message = cloud("x:<f4 y:<f4 z:<f4")
    store = get_typestore(Stores.ROS1_NOETIC)
    message.header.seq = 0
    kind = message.__msgtype__
    again = store.deserialize_ros1(store.serialize_ros1(message, kind), kind)
    np.testing.assert_array_equal(decode_cloud(again, STAMP_S).xyz_m, XYZ)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cloud("x:<f4 y:<f4"), "no field 'z'"),
        (cloud("x:<f4 y:<f4 z:<f4", width=7), "72 bytes, but its points need 84"),
        (cloud("x:<f4 y:<f4 z:<f4", point_step=8), "outside its point_step"),
        (cloud("x:<f4 y:<f4 z:<f4", width=2**31), "the most is"),
    ],
)
def test_a_bad_cloud_is_named_and_the_scan_goes_on(message, cause):
    voyage = LidarVoyage((160, 90))
    voyage.hear("points", message)
    navigation = voyage.see(Scene(), Boat(1))
    assert navigation.scan
    assert cause in navigation.doubts[0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.binary(min_size=96, max_size=96), st.integers(0, 7), st.integers(0, 20))
def test_any_bytes_give_returns_or_a_named_fault(data, width, point_step):
    voyage = LidarVoyage((64, 36), max_range_m=10)
    changes = {"data": np.frombuffer(data, np.uint8), "width": width, "point_step": point_step}
    voyage.hear("points", cloud("x:<f4 y:<f4 z:<f4 time:<f4", **changes))
    assert voyage.see(Scene(), Boat(1)).scan


def test_millimetres_and_metres_give_the_same_returns_without_the_invalid_ones():
    millimetres = np.uint16([[2000, 0, 4000, 65535], [0, 0, 0, 1000]])
    metres = np.float32([[2, np.nan, 4, np.inf], [-np.inf, 0, -1, 1]])
    expected = [[-1.5, 1, 0.75], [-0.5, -1, 0.25], [2, 4, 1]]
    for message in (
        depth(millimetres, "16UC1"),
        depth(millimetres.astype(">u2"), "16UC1"),
        depth(np.pad(metres, ((0, 0), (0, 1))), "32FC1"),
    ):
        np.testing.assert_allclose(decode_depth(message, CALIBRATION).xyz_m, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"step": 4}, "too few"), ({"width": 2}, "CameraInfo describes 4x2"), ({}, "use 16UC1")],
)
def test_a_bad_depth_image_is_named(changes, cause):
    message = depth(np.ones((2, 4), np.uint16), "16UC1" if changes else "rgb8", **changes)
    with pytest.raises(PansrError, match=cause):
        decode_depth(message, CALIBRATION)


def test_only_recent_readings_are_kept_and_a_restarted_clock_is_followed():
    sensor = RangeSensor("lidar")
    assert sensor.nearest(0) is None
    for stamp_s in np.arange(100, 110, 0.1):
        sensor.add(Reading(stamp_s, "lidar", None))
    assert sensor.nearest(108.52).stamp_s == pytest.approx(108.5)
    assert sensor.nearest(0).stamp_s > 106
    sensor.add(Reading(5, "lidar", None))
    assert sensor.nearest(109).stamp_s == 5
