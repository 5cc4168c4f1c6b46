"""Collects frames' scores: in all, by scene attribute, and the worst frames to look at."""

import heapq
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pansr_core.evaluation.scores import Scores
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import Window

_WORST_FRAMES = 9
_MISS_WEIGHT = 3  # a miss is worse than a false alarm


class WorstFrame(NamedTuple):
    name: str
    picture: Callable[[], np.ndarray]  # drawn only if the frame stays among the worst
    misses: list[Window]
    false_alarms: list[Window]


class Evaluator:
    def __init__(self, classes: tuple[Category, ...], is_panoptic: bool = True) -> None:
        self.total = Scores(classes, is_panoptic)
        self._by_attribute: dict[str, Scores] = {}
        self._worst: list[tuple[int, int, WorstFrame]] = []

    def add(
        self, name: str, scores: Scores, attributes: list[str], picture: Callable[[], np.ndarray]
    ) -> None:
        """Of one frame. `picture` draws it as [H, W, 3] RGB."""
        self.total.include(scores)
        for attribute in attributes:
            if attribute not in self._by_attribute:
                self._by_attribute[attribute] = Scores(scores.classes, scores.is_panoptic)
            self._by_attribute[attribute].include(scores)
        badness = _MISS_WEIGHT * len(scores.misses) + len(scores.false_alarms)
        if badness:
            frame = WorstFrame(name, picture, scores.misses, scores.false_alarms)
            # Of equally bad frames, the earlier ones stay.
            heapq.heappush(self._worst, (badness, -self.total.counts["frames"], frame))
        if len(self._worst) > _WORST_FRAMES:
            heapq.heappop(self._worst)

    def worst_frames(self) -> list[WorstFrame]:
        return [frame for _, _, frame in sorted(self._worst, reverse=True)]

    def summary(self) -> dict[str, Any]:
        attributes = {
            name: {"frames": scores.counts["frames"], **scores.figures()}
            for name, scores in sorted(self._by_attribute.items())
        }
        frames = self.total.counts["frames"]
        return {
            **self.total.figures(),
            "frames_scored": frames,
            **self.total.breakdowns(),
            "attributes": attributes,
        }
