"""Every figure of one frame, in a form that adds up over frames."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from pansr_core.evaluation import semantic
from pansr_core.evaluation.mask_precision import (
    FrameMasks,
    average_precision,
    coco_tools,
    thing_masks,
)
from pansr_core.evaluation.overlap import overlap_table, segment_ious
from pansr_core.evaluation.panoptic_quality import PanopticQuality
from pansr_core.structures.classes import CITYSCAPES_CLASSES, Category, has_lars_stuff
from pansr_core.structures.labels import Labels, Window

_SIZE_SIDES = (8, 16, 32, 96)  # an object's size is the side of a square of its area
_SIZE_NAMES = ("< 8²", "8² to 16²", "16² to 32²", "32² to 96²", "≥ 96²")


class Truth(NamedTuple):
    labels: Labels
    semantic: np.ndarray | None = None  # by default, it follows from the labels


def check_libraries(classes: tuple[Category, ...]) -> None:
    """So that one is not found missing after hours of work."""
    if classes == CITYSCAPES_CLASSES:
        coco_tools("mask")


class Scores:
    """`is_panoptic` is false for the semantic track, whose predictions are plain arrays."""

    def __init__(self, classes: tuple[Category, ...], is_panoptic: bool = True) -> None:
        self.classes = classes
        self.is_panoptic = is_panoptic
        self.quality = PanopticQuality(classes)
        self.counts: Counter[Any] = Counter()
        self.masks: list[FrameMasks] = []
        self.misses: list[Window] = []
        self.false_alarms: list[Window] = []

    @classmethod
    def of(
        cls, truth: Truth, predicted: Labels | np.ndarray, classes: tuple[Category, ...]
    ) -> "Scores":
        """Of one frame. A semantic prediction is [H, W] uint8: 0 obstacle, 1 water, 2 sky."""
        scores = cls(classes, isinstance(predicted, Labels))
        things = {category.id for category in classes if category.is_thing}
        scores.counts["frames"] = 1
        predicted_ids = None
        is_matched: dict[int, bool] = {}
        is_detected: dict[int, bool] = {}
        if isinstance(predicted, Labels):
            is_matched = scores._add_panoptic(truth.labels, predicted, things)
            predicted_ids = predicted.category_ids()
            predicted = semantic.to_semantic(predicted_ids, void=semantic.OBSTACLE)
        if has_lars_stuff(classes):
            score = semantic.score_semantic(
                truth.labels, truth.semantic, predicted, predicted_ids, things
            )
            scores.counts.update(score.counts)
            scores.misses = score.misses
            scores.false_alarms = score.false_alarms
            is_detected = score.is_detected
        for number, window in truth.labels.windows_of(things).items():
            if not truth.labels.segments[number - 1].is_crowd:
                area_px = np.count_nonzero(truth.labels.indices[window] == number)
                size = int(np.searchsorted(np.square(_SIZE_SIDES), area_px, side="right"))
                scores.counts["objects", size] += 1
                if is_detected.get(number):
                    scores.counts["detected", size] += 1
                if is_matched.get(number):
                    scores.counts["matched", size] += 1
        return scores

    def _add_panoptic(self, truth: Labels, predicted: Labels, things: set[int]) -> dict[int, bool]:
        """Returns whether each true segment has an IoU over 0.5 with any predicted thing."""
        table = overlap_table(truth, predicted)
        self.quality.add(truth, predicted, table)
        if self.classes == CITYSCAPES_CLASSES:
            self.masks = [FrameMasks(thing_masks(truth, things), thing_masks(predicted, things))]
        true_ids = [None, *(segment.category_id for segment in truth.segments)]
        predicted_ids = [None, *(segment.category_id for segment in predicted.segments)]
        for row, column in np.argwhere(table).tolist():
            self.counts["pixels", true_ids[row], predicted_ids[column]] += int(table[row, column])
        is_thing = [id in things for id in predicted_ids]
        ious = segment_ious(table)[:, is_thing]
        return {number: bool((row > 0.5).any()) for number, row in enumerate(ious)}

    def include(self, other: "Scores") -> None:
        self.quality.include(other.quality)
        self.counts.update(other.counts)
        self.masks += other.masks

    def figures(self) -> dict[str, float | None]:
        """Under the official evaluator's names for this track."""
        figures = semantic.semantic_summary(self.counts) if has_lars_stuff(self.classes) else {}
        if not self.is_panoptic:
            return figures
        extra = {name if name == "Q" else f"sem_{name}": value for name, value in figures.items()}
        if figures:
            extra["WE_acc"] = semantic.percent(self.counts["edge_right_class"], self.counts["edge"])
        else:
            extra["mIoU"] = self._mean_iou()
        if self.masks:
            extra |= average_precision(self.masks, {c.id for c in self.classes if c.is_thing})
        return {**self.quality.summary(), **extra}

    def _mean_iou(self) -> float | None:
        """Over the classes that occur. Pixels of true void are left out."""
        ids = [category.id for category in self.classes]
        table = np.array([[self.counts["pixels", true, id] for id in [*ids, None]] for true in ids])
        shared = table.diagonal()
        unions = table.sum(1) + table.sum(0)[:-1] - shared
        ious = shared / np.maximum(unions, 1)
        return semantic.percent(float(ious.sum()), int(np.count_nonzero(unions)))

    def breakdowns(self) -> dict[str, Any]:
        """By object size and, for panoptic predictions, by class and as a confusion of pixels."""
        counts = self.counts
        names = {category.id: category.name for category in self.classes}
        sizes = {}
        for size, name in enumerate(_SIZE_NAMES):
            objects = counts["objects", size]
            row: dict[str, float | None] = {"objects": objects}
            if has_lars_stuff(self.classes):
                row["detected"] = semantic.percent(counts["detected", size], objects)
            if self.is_panoptic:
                row["matched"] = semantic.percent(counts["matched", size], objects)
            sizes[name] = row
        if not self.is_panoptic:
            return {"sizes": sizes}
        columns = [*names.items(), (None, "void")]
        confusion = {
            name: {column: counts["pixels", id, predicted_id] for predicted_id, column in columns}
            for id, name in names.items()
        }
        classes = {names[id]: stat.figures() for id, stat in sorted(self.quality.by_class.items())}
        return {"sizes": sizes, "classes": classes, "confusion": confusion}
