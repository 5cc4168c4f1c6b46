"""Writes what a replay gives to the bag, the videos and the table of obstacles."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from pansr_core.bags.writer import header, new_bag
from pansr_core.data.video import VideoWriter
from pansr_core.pipeline.frames import Perception
from pansr_core.pipeline.results import draw_perception
from pansr_core.pipeline.topics import Output, topic_name
from pansr_core.replay.obstacle_table import ObstacleTable

_BAG = "bag"
_TABLE = "obstacles.csv"
_LONE_VIDEO = "overlay.mp4"
# Large, and derived from the rest.
_LEFT_OUT = ("overlay", "overlay/compressed", "costmap/mask", "costmap/points")


def video_names(cameras: Iterable[str]) -> dict[str, str]:
    """The files' names by camera."""
    cameras = list(cameras)
    if len(cameras) == 1:
        return {cameras[0]: _LONE_VIDEO}
    return {camera: f"overlay_{camera}.mp4" for camera in cameras}


def recorded_files(cameras: Iterable[str]) -> list[str]:
    """Of a replay of any of `cameras`, so that none of an earlier one stays among the new."""
    return list(dict.fromkeys([_BAG, _TABLE, _LONE_VIDEO, *video_names(cameras).values()]))


class Recorder:
    """Its files are closed with `stack`. A video's time is the time since the replay's start."""

    def __init__(self, out: Path, cameras: Iterable[str], stack: ExitStack) -> None:
        self._bag = stack.enter_context(new_bag(out / _BAG))
        table_file = stack.enter_context((out / _TABLE).open("w", newline="", encoding="utf-8"))
        self._table = ObstacleTable(table_file)
        self._videos = {
            camera: stack.enter_context(closing(VideoWriter(out / name)))
            for camera, name in video_names(cameras).items()
        }
        self._started: set[str] = set()  # the cameras whose video has a frame

    def record(self, outputs: list[tuple[int, Output]], perceptions: list[Perception]) -> None:
        """Each output comes with its time of recording in nanoseconds."""
        for time_ns, (camera, topic, build) in outputs:
            if topic not in _LEFT_OUT:
                self._bag.write(topic_name(camera, topic), time_ns, build())
        for perception in perceptions:
            frame = perception.frame
            # Of a video that starts late, Chromium cannot reach as many seconds at the end.
            time_s = frame.started_s if frame.camera in self._started else 0
            self._started.add(frame.camera)
            self._videos[frame.camera].add(draw_perception(perception), time_s)
            self._table.add(frame.camera, header(*frame.stamp), perception.navigation)
