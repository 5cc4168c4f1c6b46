"""sensor_msgs/Image and CompressedImage to RGB, in agreement with cv_bridge."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from pansr_core.errors import BadImageError
from pansr_core.support.pictures import BitDepth, check_size, read_picture


class _Layout(NamedTuple):
    channels: int
    word_bytes: int
    to_rgb: int | None  # OpenCV's conversion
    multiple: tuple[int, int] = (1, 1)  # of height and width
    is_planar: bool = False  # half as many rows of chroma follow the picture's rows


_FAMILIES = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # ROS names the pattern from the first row, OpenCV from the second.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = {
    f"{family}{bits}": _Layout(channels, bits // 8, to_rgb)
    for family, (channels, to_rgb) in _FAMILIES.items()
    for bits in (8, 16)
} | {
    "uyvy": _Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY, (1, 2)),
    "yuyv": _Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2, (1, 2)),
    "nv12": _Layout(1, 1, cv2.COLOR_YUV2RGB_NV12, (2, 2), is_planar=True),
    "nv21": _Layout(1, 1, cv2.COLOR_YUV2RGB_NV21, (2, 2), is_planar=True),
}
_ALIASES = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
}
DEPTH_ENCODINGS = ("16uc1", "32fc1")


def decode_image(message: Any, depth: BitDepth | None = None) -> np.ndarray:
    """[H, W, 3] uint8 from either message. It may share the message's memory."""
    decode = _decode_raw if hasattr(message, "encoding") else _decode_compressed
    return decode(message, depth or BitDepth())


def _refuse_depth(encoding: str) -> None:
    if encoding.lower() in DEPTH_ENCODINGS:
        raise BadImageError(f"encoding '{encoding}' is a depth image: use a colour or mono topic")


def _decode_compressed(message: Any, depth: BitDepth) -> np.ndarray:
    encoding = message.format.partition(";")[0].strip()
    _refuse_depth(encoding)
    rgb = read_picture(memoryview(message.data), upright=False, depth=depth)
    # image_transport stores a Bayer mosaic as a grey picture.
    if encoding.startswith("bayer") and encoding in _LAYOUTS and (rgb[..., 0] == rgb[..., 2]).all():
        return _to_rgb(rgb[..., 0], _LAYOUTS[encoding])
    return rgb


def _decode_raw(message: Any, depth: BitDepth) -> np.ndarray:
    name = message.encoding
    height = message.height
    width = message.width
    step = message.step
    _refuse_depth(name)
    layout = _LAYOUTS.get(_ALIASES.get(name.lower(), name.lower()))
    if layout is None:
        raise BadImageError(f"unknown encoding '{name}': use one of {', '.join(_LAYOUTS)}")
    check_size(height, width)
    if height % layout.multiple[0] or width % layout.multiple[1]:
        raise BadImageError(f"a {name} image cannot have the odd size {width}x{height}")

    data = np.frombuffer(message.data, np.uint8)
    rows = height
    row_bytes = width * layout.channels * layout.word_bytes
    if layout.is_planar:
        rows = height * 3 // 2
        if len(data) == step * height and step == width * 3 // 2:
            step = width  # some drivers keep step * height equal to the buffer's size
    if step < row_bytes:
        raise BadImageError(
            f"step is {step}, but a row of {width} {name} pixels is {row_bytes} bytes"
        )
    if len(data) < step * rows:
        raise BadImageError(
            f"the buffer has {len(data)} bytes, but {width}x{height} {name} needs {step * rows}"
        )
    pixels = data[: step * rows].reshape(rows, step)[:, :row_bytes]
    if layout.word_bytes == 2:
        words = np.ascontiguousarray(pixels).view(">u2" if message.is_bigendian else "<u2")
        # Alpha is left out, as it says nothing about the bits in use.
        return _to_rgb(depth.to_8_bits(words.reshape(rows, width, -1)[..., :3]), layout)
    return _to_rgb(pixels.reshape(rows, width, -1), layout)


def _to_rgb(pixels: np.ndarray, layout: _Layout) -> np.ndarray:
    return pixels if layout.to_rgb is None else cv2.cvtColor(pixels, layout.to_rgb)
