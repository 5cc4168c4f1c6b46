"""Video files, read and written through PyAV."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from pansr_core.errors import BadImageError, PansrError
from pansr_core.support.pictures import MOST_PIXELS

SUFFIXES = {
    ".3gp", ".avi", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv",
    ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv",
}  # fmt: skip
_MOST_ERRORS_IN_A_ROW = 1000
_MOST_LOST_AT_ONCE = 10_000
_WRITTEN_SIDES = (64, 1280)
_TICKS_PER_S = 1000


def read_video(path: Path) -> Iterator[np.ndarray | None]:
    """Each frame as upright [H, W, 3] uint8, or None for one that damage has destroyed."""
    try:
        # Without protocols, a playlist that poses as a video can open nothing else.
        with path.open("rb") as file, av.open(file, options={"protocol_whitelist": ""}) as video:
            assert isinstance(video, av.container.InputContainer)
            is_empty = True
            for frame in _frames(video):
                is_empty = False
                yield None if frame is None else _upright(frame)
            if is_empty:
                raise BadImageError(f"{path}: the video has no frames")
    except (av.FFmpegError, OSError, IndexError):
        raise BadImageError(f"{path}: not a readable video") from None


def _upright(frame: av.VideoFrame) -> np.ndarray:
    rgb = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))


def _frames(video: Any) -> Iterator[av.VideoFrame | None]:
    stream = video.streams.video[0]
    stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
    undecoded = 0  # packets whose frames have not come out
    is_damaged = False
    for packet, missing in _packets(video, stream):
        is_damaged |= missing > 0
        yield from [None] * missing
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            is_damaged = True
            if packet is not None:
                yield None
            continue
        if packet is not None and not packet.is_discard:
            undecoded += 1
        undecoded -= len(frames)
        yield from (None if frame.is_corrupt else frame for frame in frames)
    # In a whole video, a packet without a frame is a field or a hidden reference.
    if is_damaged:
        yield from [None] * undecoded


def _packets(video: Any, stream: Any) -> Iterator[tuple[av.Packet | None, int]]:
    """Each with how many the container has lost before it. A last None ends the stream."""
    is_steady = bool(stream.average_rate) and stream.average_rate == stream.base_rate
    times: list[int] = []  # of the last few packets
    first = None
    for _ in range(_MOST_ERRORS_IN_A_ROW):
        with suppress(av.FFmpegError):
            for packet in video.demux(stream):
                if packet.size:
                    times = [*times[-3:], packet.dts] if packet.dts is not None else []
                    first = packet.dts if first is None else first
                    yield packet, _missing(times) if is_steady else 0
            break
    # Only a container that counts its frames states a length that can be trusted.
    has_end = is_steady and stream.frames and stream.duration and times and first is not None
    yield None, _missing([*times, first + stream.duration]) if has_end else 0


def _missing(times: list[int]) -> int:
    """How many frames fit into the last interval, where those before it were even."""
    *earlier, last = np.diff(times).tolist() or [0]
    if len(earlier) < 2 or max(earlier) - min(earlier) > 1 or min(earlier) < 1:
        return 0
    return int(np.clip(round(last / max(earlier)) - 1, 0, _MOST_LOST_AT_ONCE))


class VideoWriter:
    """H.264 that browsers play. The first picture sets the size; large ones are made smaller."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._video: Any = None
        self._stream: Any = None
        self._ticks = -1

    def add(self, rgb: np.ndarray, time_s: float) -> None:
        """`rgb` is [H, W, 3] uint8, and is shown from `time_s` of the video on."""
        if self._video is None:
            self._open(*rgb.shape[:2])
        encoder = self._stream.codec_context
        size = (encoder.width, encoder.height)
        resized: np.ndarray = cv2.resize(rgb, size)
        frame = av.VideoFrame.from_ndarray(resized, format="rgb24")
        self._ticks = max(round(time_s * _TICKS_PER_S), self._ticks + 1)
        frame.pts = self._ticks
        frame.time_base = Fraction(1, _TICKS_PER_S)
        self._video.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._video is not None:
            self._video.mux(self._stream.encode(None))
            self._video.close()

    def _open(self, height: int, width: int) -> None:
        least, most = _WRITTEN_SIDES
        scale = min(1, most / max(height, width))
        try:
            # The index goes first, so that a page can seek before all has been loaded.
            self._video = av.open(str(self._path.resolve()), "w", options={"movflags": "faststart"})
            self._stream = self._video.add_stream("libx264", rate=10)
        except (av.FFmpegError, ValueError) as error:
            raise PansrError(f"could not write {self._path}: {error}") from None
        encoder = self._stream.codec_context
        encoder.height = max(least, 2 * round(height * scale / 2))
        encoder.width = max(least, 2 * round(width * scale / 2))
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = Fraction(1, _TICKS_PER_S)
        encoder.options = {"preset": "superfast", "crf": "27", "g": "30", "bf": "0"}
