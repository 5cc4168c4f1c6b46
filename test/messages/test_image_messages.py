"""Every form of a picture that cameras send gives the same RGB."""

import json
import os
import subprocess

import cv2
import numpy as np
import pytest
from camera_frames import BAD_FRAMES, GOOD, changed, encoded, noise, raw
from hypothesis import given
from hypothesis import strategies as st

from pansr_core.errors import BadImageError
from pansr_core.messages.basics import image_message
from pansr_core.messages.images import decode_image

SYSTEM_PYTHON = "/usr/bin/python3"
BAYER = ["bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"]
ORANGE = (200, 120, 40)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 9), st.integers(0, 5), st.booleans())
def test_lossless_forms_give_the_picture(seed, height, width, padding, big_endian):
    rgb = noise(seed, height, width, 3)
    alpha = np.full((height, width, 1), 255, np.uint8)
    bgr = rgb[..., ::-1]
    grey = rgb[..., :1]
    forms = {
        "rgb": rgb,
        "bgr": bgr,
        "rgba": np.dstack([rgb, alpha]),
        "bgra": np.dstack([bgr, alpha]),
    }
    for family, pixels in (forms | {"mono": grey}).items():
        expected = grey.repeat(3, 2) if family == "mono" else rgb
        decoded = decode_image(raw(f"{family}8", pixels, width, padding=padding))
        np.testing.assert_array_equal(decoded, expected)
        for bits in (12, 16):
            words = np.round(pixels * ((2**bits - 1) / 255)).astype(">u2" if big_endian else "<u2")
            message = raw(f"{family}16", words, width, padding=padding, big_endian=big_endian)
            np.testing.assert_array_equal(decode_image(message), expected)
    np.testing.assert_array_equal(decode_image(raw("8UC3", bgr, width)), rgb)
    np.testing.assert_array_equal(decode_image(raw("8UC1", grey, width)), grey.repeat(3, 2))


@pytest.mark.parametrize("family", BAYER)
def test_bayer_patterns_are_named_by_their_first_row(family):
    mosaic = np.tile(np.uint8([ORANGE["rgb".index(c)] for c in family[-4:]]).reshape(2, 2), (3, 4))
    assert (decode_image(raw(f"{family}8", mosaic, 8, padding=3)) == ORANGE).all()
    assert (decode_image(encoded(mosaic, "PNG", f"{family}8; png compressed ")) == ORANGE).all()


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("name", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "NV21"])
def test_yuv(name, padding):
    # ORANGE in BT.601
    y = 134
    u = 81
    v = 169
    if name.lower().startswith("nv"):
        rows = [[y] * 6] * 4 + [[u, v] * 3 if name == "nv12" else [v, u] * 3] * 2
    else:
        rows = [([u, y, v, y] if name in ("yuv422", "uyvy") else [y, u, y, v]) * 3] * 4
    message = raw(name, np.uint8(rows), 6, 4, padding)
    np.testing.assert_allclose(decode_image(message), np.broadcast_to(ORANGE, (4, 6, 3)), atol=4)
    if name == "nv12" and not padding:
        expected = decode_image(message)
        message.step = 9
        np.testing.assert_array_equal(decode_image(message), expected)


@pytest.mark.parametrize("format", ["", "jpeg", "png", "rgb8; jpeg compressed bgr8", "?"])
def test_compressed_pictures_are_decoded_by_content(format, harbour):
    np.testing.assert_array_equal(decode_image(encoded(harbour.rgb, "PNG", format)), harbour.rgb)
    assert cv2.PSNR(decode_image(encoded(harbour.rgb, "JPEG", format)), harbour.rgb) > 30


@pytest.mark.parametrize(("message", "named"), BAD_FRAMES)
def test_bad_frames_are_named(message, named):
    with pytest.raises(BadImageError, match=named):
        decode_image(message)


@given(
    st.sampled_from(["rgb8", "bgra16", "mono16", "bayer_rggb8", "bayer_grbg16", "uyvy", "nv12"]),
    *[st.integers(0, 6)] * 2,
    st.integers(0, 50),
    st.binary(max_size=300),
)
def test_any_header_gives_a_picture_or_a_clear_error(encoding, height, width, step, data):
    message = changed(GOOD, encoding=encoding, height=height, width=width, step=step, data=data)
    try:
        rgb = decode_image(message)
    except BadImageError:
        return
    assert rgb.shape == (height, width, 3) and rgb.dtype == np.uint8


CV_BRIDGE = """
import json, sys, numpy as np, cv_bridge, sensor_msgs.msg
inputs, outputs = np.load(sys.argv[1]), {}
for name in inputs:
    rows = inputs[name]
    image = sensor_msgs.msg.Image(height=6, width=8, step=rows[0].nbytes, encoding=name)
    image.data = rows.tobytes()
    outputs[name] = cv_bridge.CvBridge().imgmsg_to_cv2(image, "rgb8")
for name in ("mono8", "mono16"):
    fields = json.loads(sys.argv[3])[name]
    image = sensor_msgs.msg.Image(**{key: value for key, value in fields.items() if value})
    image.data = bytes(image.data)
    outputs["our " + name] = cv_bridge.CvBridge().imgmsg_to_cv2(image)
np.savez(sys.argv[2], **outputs)
"""


def test_agrees_with_cv_bridge(tmp_path):
    def run(*arguments):  # in the system's Python, whose NumPy it was built for
        paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(p for p in paths if "/opt/ros/" in p)
        }
        command = [SYSTEM_PYTHON, "-s", "-c", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    if run("import cv_bridge.boost.cv_bridge_boost, sensor_msgs.msg").returncode:
        pytest.skip("the system's Python has no cv_bridge")
    channels = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "mono": 1} | dict.fromkeys(BAYER, 1)
    inputs = {f"{family}8": noise(1, 6, 8, count) for family, count in channels.items()}
    inputs |= {f"{family}16": inputs[f"{family}8"] * np.uint16(257) for family in channels}
    inputs["yuv422"] = noise(2, 6, 8, 2)
    np.savez(tmp_path / "in.npz", **inputs)
    labels = {"mono8": np.uint8([[3, 11, 255]] * 2), "mono16": np.uint16([[3, 1000, 65535]] * 2)}
    ours = {
        name: image_message(lambda _, **fields: fields, None, pixels)
        for name, pixels in labels.items()
    }
    result = run(
        CV_BRIDGE,
        tmp_path / "in.npz",
        tmp_path / "out.npz",
        json.dumps(ours, default=np.ndarray.tolist),
    )
    assert result.returncode == 0, result.stderr
    outputs = dict(np.load(tmp_path / "out.npz"))
    for name, pixels in labels.items():
        np.testing.assert_array_equal(outputs.pop(f"our {name}"), pixels)
    assert outputs.keys() == inputs.keys()
    for name, expected in outputs.items():
        rounding = name.startswith("bayer") and name.endswith("16")  # we scale first
        np.testing.assert_allclose(
            decode_image(raw(name, inputs[name], 8)), expected, atol=rounding
        )
