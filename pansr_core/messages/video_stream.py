"""H.264 and H.265 packets to frames. Every packet must be given, in order."""

from typing import Any

import av

from pansr_core.errors import BadImageError
from pansr_core.messages.h264_gaps import GapFinder
from pansr_core.support.pictures import MOST_PIXELS

_NAMES = {"h264": ("264", "avc"), "hevc": ("265", "hevc")}  # as parts of a format or an encoder
_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_MOST_DELAYED = 64  # packets that a decoder may hold before it gives their frames


def codec_of(format: str, data: memoryview) -> str | None:
    """ffmpeg's name for the codec of a video packet; None for a still picture."""
    head = bytes(data[:6])
    if not head.startswith(_START_CODES):
        return None
    for codec, names in _NAMES.items():
        if any(name in format.lower() for name in names):
            return codec
    # H.265's unit header has two bytes: an even type, then 1 for the base layer.
    unit = head.partition(b"\1")[2]
    return "hevc" if unit[1:2] == b"\1" and unit[0] % 2 == 0 else "h264"


class VideoStream:
    """Frames that rest on a missing or damaged one are withheld until the next key frame."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self._decoder: Any = av.CodecContext.create(codec, "r")
        self._decoder.options = {"err_detect": "explode", "max_pixels": str(MOST_PIXELS)}
        self._decoder.thread_type = "SLICE"  # threads that take whole frames would delay them
        self._tags: dict[int, Any] = {}
        self._gaps = GapFinder()
        self._count = 0
        self._is_whole = False

    def decode(self, data: memoryview, tag: Any) -> list[tuple[Any, av.VideoFrame]]:
        """The frames that this packet completes, each with the `tag` of its own packet."""
        content = bytes(data)
        if self.codec == "h264" and self._gaps.follows_a_gap(content):
            self._is_whole = False
        packet = av.Packet(content)
        packet.pts = self._count
        self._tags[self._count] = tag
        self._tags.pop(self._count - _MOST_DELAYED, None)
        self._count += 1
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._is_whole = False
            frames = []
        whole = self._whole(frames)
        if not self._is_whole:
            raise BadImageError(f"the {self.codec} stream is waiting for a key frame")
        return whole

    def flush(self) -> list[tuple[Any, av.VideoFrame]]:
        """The frames that the decoder still holds at the end of a stream."""
        try:
            return self._whole(self._decoder.decode(None))
        except av.FFmpegError:
            return []

    def _whole(self, frames: list[av.VideoFrame]) -> list[tuple[Any, av.VideoFrame]]:
        whole = []
        for frame in frames:
            self._is_whole = (self._is_whole or frame.key_frame) and not frame.is_corrupt
            if self._is_whole and frame.pts in self._tags:
                whole.append((self._tags.pop(frame.pts), frame))
        return whole
