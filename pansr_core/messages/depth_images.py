"""A depth image (REP 118) to returns in its optical frame."""

import functools
from typing import Any

import numpy as np

from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.lens import Calibration, Lens
from pansr_core.navigation.ranging.range_sensors import Returns
from pansr_core.support.pictures import check_size

# The type of a pixel, and its unit in metres.
_ENCODINGS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}
_MOST_RETURNS = 60_000  # a larger image is thinned evenly
_SATURATED_MM = 65535


def decode_depth(message: Any, calibration: Calibration | None) -> Returns:
    if message.encoding.lower() not in _ENCODINGS:
        raise PansrError(
            f"the depth image's encoding is '{message.encoding}': "
            "use 16UC1 (millimetres) or 32FC1 (metres)"
        )
    if calibration is None:
        raise PansrError("no CameraInfo has arrived on depth_info")
    kind, unit_m = _ENCODINGS[message.encoding.lower()]
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    size = (message.height, message.width)
    check_size(*size)
    data = np.frombuffer(message.data, np.uint8)
    if message.step < message.width * dtype.itemsize or len(data) < message.step * message.height:
        raise PansrError(
            f"the depth image has {len(data)} bytes in rows of {message.step}, "
            f"too few for {message.width}x{message.height} {message.encoding}"
        )

    stride, rays = _rays(calibration, size)
    pixels = np.ndarray(size, dtype, data, 0, (message.step, dtype.itemsize))
    values = pixels[::stride, ::stride].astype(np.float32).ravel()
    most = _SATURATED_MM if dtype.kind == "u" else np.inf
    valid = np.flatnonzero((values > 0) & (values < most))
    with np.errstate(over="ignore"):
        return Returns(rays.take(valid, axis=1) * (values[valid] * np.float32(unit_m)))


@functools.lru_cache(maxsize=2)
def _rays(calibration: Calibration, size: tuple[int, int]) -> tuple[int, np.ndarray]:
    """The stride between the pixels that are used, and their rays [3, N] with a z of 1."""
    (height, width) = size
    stride = int(np.ceil(np.sqrt(height * width / _MOST_RETURNS)))
    rows, columns = np.mgrid[:height:stride, :width:stride]
    # Depth is computed between rectified pictures, which P describes. The image's frame is the
    # rectified one, so R is not applied.
    is_rectified = calibration.p[0] > 0
    lens = Lens(calibration._replace(r=(0.0,) * 9), size, is_rectified)
    rays = lens.rays(columns.ravel(), rows.ravel())
    return stride, rays / rays[2]
