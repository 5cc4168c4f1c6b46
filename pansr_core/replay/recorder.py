"""Writes each replayed frame to the bag, the video and the table of obstacles."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2

from pansr_core.bags.writer import make, new_bag
from pansr_core.drawing.overlay import draw_overlay
from pansr_core.errors import PansrError
from pansr_core.messages.obstacles import label_info_message
from pansr_core.pipeline.camera import Perception, Pipeline
from pansr_core.pipeline.results import result_builders
from pansr_core.replay.obstacle_table import ObstacleTable

FILES = ("bag", "overlay.mp4", "obstacles.csv")
_LEFT_OUT = ("overlay", "costmap/mask", "costmap/points")  # large, and derived from the rest
_VIDEO_SIDES = (64, 1280)


class Recorder:
    """Its files are closed with `stack`."""

    def __init__(
        self, out: Path, pipeline: Pipeline, camera: str, frames_per_s: float, stack: ExitStack
    ) -> None:
        self._out = out
        self._pipeline = pipeline
        self._frames_per_s = frames_per_s
        self._prefix = f"/pansr/{camera}/" if camera else "/pansr/"
        self._bag = stack.enter_context(new_bag(out / FILES[0]))
        self._table = ObstacleTable(
            stack.enter_context((out / FILES[2]).open("w", newline="", encoding="utf-8"))
        )
        self._video = cv2.VideoWriter()
        self._video_size = (0, 0)
        stack.callback(self._video.release)

    def record(self, header: Any, time_ns: int, perception: Perception) -> None:
        navigation = perception.navigation
        predictor = self._pipeline.predictor
        if not self._video.isOpened():
            self._start_video(*perception.frame.rgb.shape[:2])
            labels = label_info_message(
                make, header, predictor.card.classes, predictor.min_confidence
            )
            self._bag.write(f"{self._prefix}label_info", time_ns, labels)
        for topic, build in result_builders(
            make, header, perception, self._pipeline.parameters
        ).items():
            if topic not in _LEFT_OUT:
                self._bag.write(
                    topic if topic[0] == "/" else self._prefix + topic, time_ns, build()
                )
        self._bag.write(
            f"{self._prefix}healthy",
            time_ns,
            make("std_msgs/Bool", data=navigation.scan is not None),
        )

        overlay = draw_overlay(perception.frame.rgb, perception.segmentation, navigation)
        self._video.write(cv2.cvtColor(cv2.resize(overlay, self._video_size), cv2.COLOR_RGB2BGR))

        self._table.add("", header, navigation)

    def _start_video(self, height: int, width: int) -> None:
        scale = min(1, _VIDEO_SIDES[1] / max(height, width))
        width, height = (
            max(_VIDEO_SIDES[0], 2 * round(side * scale / 2)) for side in (width, height)
        )
        path = (self._out / FILES[1]).resolve()
        self._video_size = (width, height)
        if not self._video.open(
            str(path),
            cv2.CAP_FFMPEG,
            cv2.VideoWriter.fourcc(*"mp4v"),
            self._frames_per_s,
            self._video_size,
        ):
            raise PansrError(f"could not write {path}")
