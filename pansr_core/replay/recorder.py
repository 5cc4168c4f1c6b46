"""Writes what a replay gives to the bag, the videos and the table of obstacles."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from pansr_core.bags.writer import header, new_bag
from pansr_core.errors import PansrError
from pansr_core.pipeline.frames import Perception
from pansr_core.pipeline.results import draw_perception
from pansr_core.pipeline.topics import Output, topic_name
from pansr_core.replay.obstacle_table import ObstacleTable

_BAG = "bag"
_TABLE = "obstacles.csv"
# Large, and derived from the rest.
_LEFT_OUT = ("overlay", "overlay/compressed", "costmap/mask", "costmap/points")
_VIDEO_SIDES = (64, 1280)


def video_names(cameras: Iterable[str]) -> dict[str, str]:
    """By camera."""
    cameras = list(cameras)
    return {c: "overlay.mp4" if len(cameras) == 1 else f"overlay_{c}.mp4" for c in cameras}


def recorded_files(cameras: Iterable[str]) -> list[str]:
    return [_BAG, _TABLE, *video_names(cameras).values()]


class Recorder:
    """`frame_rates_hz` are by camera. Its files are closed with `stack`."""

    def __init__(self, out: Path, frame_rates_hz: dict[str, float], stack: ExitStack) -> None:
        self._bag = stack.enter_context(new_bag(out / _BAG))
        table_file = stack.enter_context((out / _TABLE).open("w", newline="", encoding="utf-8"))
        self._table = ObstacleTable(table_file)
        self._videos = {
            camera: _Video(out / name, frame_rates_hz[camera], stack)
            for camera, name in video_names(frame_rates_hz).items()
        }

    def record(self, outputs: list[tuple[int, Output]], perceptions: list[Perception]) -> None:
        """Each output comes with its time of recording in nanoseconds."""
        for time_ns, (camera, topic, build) in outputs:
            if topic not in _LEFT_OUT:
                self._bag.write(topic_name(camera, topic), time_ns, build())
        for perception in perceptions:
            frame = perception.frame
            self._videos[frame.camera].add(draw_perception(perception))
            self._table.add(frame.camera, header(*frame.stamp), perception.navigation)


class _Video:
    def __init__(self, path: Path, rate_hz: float, stack: ExitStack) -> None:
        self._path = path.resolve()
        self._rate_hz = min(max(rate_hz, 1), 120)
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)
        stack.callback(self._writer.release)

    def add(self, rgb: np.ndarray) -> None:
        if not self._writer.isOpened():
            scale = min(1, _VIDEO_SIDES[1] / max(rgb.shape))
            height, width = (max(_VIDEO_SIDES[0], 2 * round(s * scale / 2)) for s in rgb.shape[:2])
            self._size = (width, height)
            fourcc = cv2.VideoWriter.fourcc(*"mp4v")
            path = str(self._path)
            if not self._writer.open(path, cv2.CAP_FFMPEG, fourcc, self._rate_hz, self._size):
                raise PansrError(f"could not write {path}")
        self._writer.write(cv2.cvtColor(cv2.resize(rgb, self._size), cv2.COLOR_RGB2BGR))
