"""One camera's messages, of any transport, as images that are decoded only if they are used."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from pansr_core.errors import BadImageError
from pansr_core.messages.images import decode_image
from pansr_core.messages.video_stream import VideoStream, codec_of
from pansr_core.support.pictures import BitDepth

# By image_transport's name, which a topic has as its last part, unless it is raw.
TRANSPORTS = {
    "raw": "sensor_msgs/Image",
    "compressed": "sensor_msgs/CompressedImage",
    "ffmpeg": "ffmpeg_image_transport_msgs/FFMPEGPacket",
    "foxglove": "foxglove_msgs/CompressedVideo",
}
_TOPIC_ENDINGS = (*TRANSPORTS.keys() - {"raw"}, "h264", "h265", "hevc")


def base_topic(topic: str) -> str:
    """Without its transport: /camera/image of /camera/image/compressed."""
    base, _, ending = topic.rpartition("/")
    return base if ending in _TOPIC_ENDINGS else topic


class Stamp(NamedTuple):
    time_ns: int
    frame_id: str

    @property
    def time_s(self) -> float:
        return self.time_ns / 10**9


class EncodedImage:
    def __init__(self, stamp: Stamp, decode: Callable[[], np.ndarray]) -> None:
        self.stamp = stamp
        self._decode = decode

    @classmethod
    def bad(cls, stamp: Stamp, problem: str) -> "EncodedImage":
        def refuse() -> np.ndarray:
            raise BadImageError(problem)

        return cls(stamp, refuse)

    @cached_property
    def rgb(self) -> np.ndarray:
        """[H, W, 3] uint8. Raises a BadImageError for a bad image."""
        return self._decode()


class CameraStream:
    """`image_bits` is how many bits of a 16-bit pixel are used; 0 finds that out."""

    def __init__(self, image_bits: int = 0) -> None:
        self._depth = BitDepth(image_bits)
        self._video: VideoStream | None = None

    def images(self, message: Any) -> list[EncodedImage]:
        """One, except that a video packet may complete none or several."""
        stamp = _stamp_of(message)
        data = memoryview(message.data)
        is_raw = hasattr(message, "step")
        format = getattr(message, "format", None) or getattr(message, "encoding", "")
        codec = None if is_raw else codec_of(format, data)
        if codec:
            return self._video_images(codec, data, stamp)
        if is_raw or hasattr(message, "format"):
            return [EncodedImage(stamp, partial(decode_image, message, self._depth))]
        return [EncodedImage.bad(stamp, f"the '{format}' packet is neither H.264 nor H.265")]

    def last_images(self) -> list[EncodedImage]:
        """Those that a video decoder still holds when a recording ends."""
        return _converted(self._video.flush()) if self._video else []

    def _video_images(self, codec: str, data: memoryview, stamp: Stamp) -> list[EncodedImage]:
        if self._video is None or self._video.codec != codec:
            self._video = VideoStream(codec)
        try:
            return _converted(self._video.decode(data, stamp))
        except BadImageError as error:
            return [EncodedImage.bad(stamp, str(error))]


def _converted(frames: list[tuple[Stamp, Any]]) -> list[EncodedImage]:
    return [
        EncodedImage(stamp, partial(frame.to_ndarray, format="rgb24")) for stamp, frame in frames
    ]


def _stamp_of(message: Any) -> Stamp:
    if hasattr(message, "header"):
        time = message.header.stamp
        frame_id = message.header.frame_id
    else:  # Foxglove's
        time = message.timestamp
        frame_id = message.frame_id
    return Stamp(time.sec * 10**9 + time.nanosec, frame_id)
