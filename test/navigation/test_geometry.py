"""Lenses, frames and attitude, against cases worked out by hand and OpenCV's projection."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from voyages import quaternion

from pansr_core.navigation.faults import NotSetUpError
from pansr_core.navigation.geometry.frames import FrameTree
from pansr_core.navigation.geometry.lens import Calibration, Lens
from pansr_core.navigation.geometry.poses import PoseHistory, heading_of, rotation_of

K = (500, 0, 320, 0, 500, 240, 0, 0, 1)
LENSES = {
    "plumb_bob": (-0.25, 0.08, 0.001, -0.002, 0.01),
    "rational_polynomial": (0.5, 0.1, 0.001, 0.001, 0.002, 0.8, 0.2, 0.02),
    "equidistant": (-0.04, 0.01, -0.003, 0.0005),
}


def unit(rays):
    return rays / np.linalg.norm(rays, axis=0)


@settings(max_examples=12)
@given(st.sampled_from(list(LENSES)), st.integers(0, 999), st.sampled_from([1, 2]), st.booleans())
def test_rays_invert_opencv_projection(model, seed, binning, has_roi):
    rays = np.random.default_rng(seed).uniform((-0.3, -0.25, 1), (0.3, 0.25, 1), (30, 3))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    matrix = np.reshape(K, (3, 3)).astype(float)
    still = np.zeros(3)
    pixels = project(rays[:, None], still, still, matrix, np.array(LENSES[model]))[0][:, 0]
    roi = (100, 60, 480, 400) if has_roi else (0, 0, 0, 0)
    pixels = (pixels - roi[:2] + 0.5) / binning - 0.5
    size = ((roi[3] or 480) // binning, (roi[2] or 640) // binning)
    lens = Lens(
        Calibration(640, 480, K, model, LENSES[model], binning=(binning,) * 2, roi=roi), size, False
    )
    np.testing.assert_allclose(lens.rays(*pixels.T), unit(rays.T), atol=5e-5)
    chosen, found = lens.pixels(unit(np.vstack([rays, (1.9, 0, 1), (0, 0, -1)]).T))
    assert chosen.tolist() == list(range(30)) and (found == pixels.T.round()).all()


def test_a_rectified_picture_uses_p_and_r():
    turn = rotation_of(0, 0.1, 0)
    projection = (400, 0, 300, 0, 0, 400, 200, 0, 0, 0, 1, 0)
    calibration = Calibration(
        640, 480, K, "plumb_bob", LENSES["plumb_bob"], tuple(turn.flat), projection
    )
    ray = Lens(calibration, (480, 640), True).rays([500], [200])
    np.testing.assert_allclose(turn @ ray, unit(np.array([[0.5], [0], [1]])), atol=1e-4)


def test_a_fisheyes_corners_have_no_rays():
    circular = Calibration(
        640, 480, (160, 0, 320, 0, 160, 240, 0, 0, 1), "equidistant", (0.01, 0, 0, 0)
    )
    without = Lens(circular, (480, 640), False).without_rays()
    assert without[0, 0] and without[240, 600] and not without[240, 100:540].any()


def test_an_ideal_fisheye_is_not_a_pinhole():
    ray = Lens(Calibration(640, 480, K, "equidistant", (0, 0, 0, 0)), (480, 640), False).rays(
        [570], [240]
    )
    assert np.arctan2(ray[0], ray[2]) == pytest.approx(0.5, abs=1e-4)


P = (500, 0, 320, 0, 0, 500, 240, 0, 0, 0, 1, 0)
PINHOLE = Calibration(640, 480, K)
FISHEYE = Calibration(640, 480, K, "equidistant", LENSES["equidistant"])
BARREL = Calibration(640, 480, K, "plumb_bob", (-0.2, 0.05, 0, 0, 0))


@pytest.mark.parametrize(
    ("plain", "changes", "is_rectified"),
    [
        (FISHEYE, {"d": (*FISHEYE.d, 0)}, False),
        (FISHEYE, {"d": (*FISHEYE.d, 0, 0, 0, 0), "distortion_model": "Kannala_Brandt"}, False),
        (BARREL, {"d": (-0.2, 0.05)}, False),
        (BARREL, {"distortion_model": "rational_polynomial"}, False),
        (BARREL, {"d": (*BARREL.d, 0), "r": (0,) * 9}, False),
        (PINHOLE, {"distortion_model": "", "d": (0,) * 5}, True),
        (PINHOLE, {"k": (0,) * 9, "p": P}, False),
        (PINHOLE, {"p": (277, 0, 160, 0, 0, 277, 120, 0, 0, 0, 1, 0)}, False),
        (PINHOLE, {"width": 0, "height": 0}, False),
        (PINHOLE, {"binning": (2, 2)}, False),
        (PINHOLE, {"roi": (0, 0, 640, 480), "binning": (1, 1)}, False),
    ],
)
def test_drivers_spellings_of_one_calibration_give_the_same_rays(plain, changes, is_rectified):
    pixels = ([5, 600], [470, 100])
    wanted = Lens(plain, (480, 640), False).rays(*pixels)
    found = Lens(plain._replace(**changes), (480, 640), is_rectified).rays(*pixels)
    np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"k": (1000, 0, 640, 0, 1000, 480, 0, 0, 1)}, "principal point"),
        ({"k": (400, 0, 256, 0, 400, 192, 0, 0, 1)}, "principal point"),
        ({"k": (500, 0, 0, 0, 500, 0, 0, 0, 1)}, "principal point"),
        ({"k": (1000, 0, 640, 0, 1000, 480, 0, 0, 1), "binning": (2, 2)}, "principal point"),
        ({"k": (3.6, 0, 320, 0, 3.6, 240, 0, 0, 1)}, "must be in pixels"),
        ({"k": (500, 0, 320, 0, 50, 240, 0, 0, 1)}, "about equal"),
        ({"k": (500, 0, 0, 0, 500, 0, 320, 240, 1)}, "transposed"),
        ({"k": (np.nan,) * 9}, "not calibrated"),
        ({"k": (900, 0, 320, 0, 900, 240, 0, 0, 1), "p": P}, "900 in K and 500 in P"),
        ({"roi": (100, 60, 640, 480)}, "roi reaches beyond"),
        ({"width": 1280, "height": 960, "binning": (4, 4)}, "describes 320x240"),
        ({"distortion_model": "equidistant", "d": (0.1, 0, 0, 0, 0.1)}, "5 coefficients"),
        ({"d": (-50, 0, 0, 0, 0)}, "cannot be undone"),
    ],
)
def test_a_calibration_that_contradicts_itself_is_refused(changes, named):
    with pytest.raises(NotSetUpError, match=named):
        Lens(PINHOLE._replace(**changes), (480, 640), False)


@given(st.tuples(*[st.floats(-4, 4)] * 3))
def test_rotations_are_scipys(angles):
    np.testing.assert_allclose(
        rotation_of(*angles), Rotation.from_euler("xyz", angles).as_matrix(), atol=1e-12
    )


def test_static_frames_are_followed_up_and_down():
    frames = FrameTree()
    frames.add("hull", "base_link", (0, 0, 0, 1), (1, 0, 0))
    frames.add("hull", "mast", quaternion(rotation_of(0, 0, np.pi / 2)), (0, 0, 2))
    frames.add("/mast", "camera", (0, 0, 0, 1), (0.5, 0, 0))
    frames.add("a", "b", (0, 0, 0, 1), (0, 0, 0))
    frames.add("b", "a", (0, 0, 0, 1), (0, 0, 0))
    np.testing.assert_allclose(
        frames.pose("camera", "base_link").position, (-1, 0.5, 2), atol=1e-12
    )
    assert frames.pose("a", "base_link") is None


def test_attitude_is_taken_at_the_stamp_or_not_at_all():
    history = PoseHistory()
    for time_s, yaw, sign in ((10.0, 0.1, 1), (10.1, 0.2, -1), (11.0, 0.9, 1)):
        history.add(time_s, tuple(sign * np.array(quaternion(rotation_of(0, 0, yaw)))))
    history.add(11.1, (0, 0, 0, 0))
    history.add(11.2, (np.nan, 0, 0, 1))
    assert heading_of(history.at(10.025).rotation) == pytest.approx(0.125, abs=1e-4)
    assert heading_of(history.at(9.95).rotation) == pytest.approx(0.05, abs=1e-3)
    assert history.at(10.5) is None and history.at(11.2) is None and history.at(9) is None
    history.add(2.0, (0, 0, 0, 1))  # a bag starts again
    assert history.at(2.0) is not None and history.at(10.05) is None
