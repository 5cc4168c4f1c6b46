"""Small messages that many others contain."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pansr_core.navigation.geometry.poses import Pose
from pansr_core.support.pictures import small_jpeg

# make("sensor_msgs/Image", **fields) builds one message. Fields that are left out take their
# defaults, and an array of numbers is given as an ndarray of its own type.
Make = Callable[..., Any]

_JPEG_SIDE = 960  # with its quality, about 50 kB: 10 a second fit a boat's Wi-Fi
_ENCODINGS = {("uint8", 2): "mono8", ("uint16", 2): "mono16", ("uint8", 3): "rgb8"}


def header_message(make: Make, time_ns: int, frame_id: str) -> Any:
    sec, nanosec = divmod(time_ns, 10**9)
    stamp = make("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/Header", stamp=stamp, frame_id=frame_id)


def in_frame(make: Make, header: Any, frame_id: str) -> Any:
    return make("std_msgs/Header", stamp=header.stamp, frame_id=frame_id)


def point(make: Make, values: Iterable[float], kind: str = "Point") -> Any:
    """From x, y and optionally z."""
    return make(f"geometry_msgs/{kind}", **dict(zip("xyz", map(float, values), strict=False)))


def quaternion(make: Make, rotation: np.ndarray) -> Any:
    values = Rotation.from_matrix(rotation).as_quat().tolist()
    return make("geometry_msgs/Quaternion", **dict(zip("xyzw", values, strict=True)))


def transform_message(make: Make, header: Any, child: str, pose: Pose) -> Any:
    translation = point(make, pose.position, "Vector3")
    rotation = quaternion(make, pose.rotation)
    transform = make("geometry_msgs/Transform", translation=translation, rotation=rotation)
    return make(
        "geometry_msgs/TransformStamped", header=header, child_frame_id=child, transform=transform
    )


def image_message(make: Make, header: Any, pixels: np.ndarray) -> Any:
    """From [H, W] uint8 or uint16, or [H, W, 3] RGB."""
    height, width = pixels.shape[:2]
    return make(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding=_ENCODINGS[pixels.dtype.name, pixels.ndim],
        step=pixels.nbytes // height,
        data=pixels.ravel().view(np.uint8),
    )


def jpeg_message(make: Make, header: Any, rgb: np.ndarray) -> Any:
    """From [H, W, 3] uint8, made smaller if it is large."""
    data = np.frombuffer(small_jpeg(rgb, _JPEG_SIDE), np.uint8)
    format = "rgb8; jpeg compressed bgr8"
    return make("sensor_msgs/CompressedImage", header=header, format=format, data=data)
