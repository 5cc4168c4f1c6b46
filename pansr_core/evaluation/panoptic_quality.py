"""Panoptic quality as the official LaRS evaluator computes it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from pansr_core.evaluation.overlap import overlap_table, segment_ious
from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER, Category, has_lars_stuff
from pansr_core.structures.labels import Labels, Segment

_VOID = Segment(0, -1)
_ANY_THING = 256  # no data set's class
_QUALITIES = ("PQ", "SQ", "RQ")


@dataclass
class PQStat:
    iou: float = 0
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0

    def include(self, other: "PQStat") -> None:
        self.iou += other.iou
        self.true_positives += other.true_positives
        self.false_positives += other.false_positives
        self.false_negatives += other.false_negatives

    def qualities(self) -> tuple[float, float, float]:
        """PQ, SQ and RQ, from 0 to 1."""
        total = self.true_positives + (self.false_positives + self.false_negatives) / 2
        segmentation_quality = self.iou / max(self.true_positives, 1)
        recognition_quality = self.true_positives / total
        return self.iou / total, segmentation_quality, recognition_quality

    def figures(self) -> dict[str, float]:
        """The qualities from 0 to 100, and the counts."""
        qualities = zip(_QUALITIES, self.qualities(), strict=True)
        return {name: 100 * quality for name, quality in qualities} | {
            "TP": self.true_positives,
            "FP": self.false_positives,
            "FN": self.false_negatives,
        }


class PanopticQuality:
    """Pools counts over frames, once by class and once with all things as one class."""

    def __init__(self, classes: tuple[Category, ...]) -> None:
        self._things = {category.id for category in classes if category.is_thing} | {_ANY_THING}
        # Only LaRS has classes that excuse things and that count as free space.
        self._is_lars = has_lars_stuff(classes)
        self.by_class: dict[int, PQStat] = defaultdict(PQStat)
        self._agnostic: dict[int, PQStat] = defaultdict(PQStat)

    def add(self, truth: Labels, predicted: Labels, table: np.ndarray | None = None) -> None:
        """One frame. `table` is its `overlap_table`, if that is at hand."""
        if table is None:
            table = overlap_table(truth, predicted)
        true_segments = [_VOID, *truth.segments]
        predicted_segments = [_VOID, *predicted.segments]
        self._count(table, true_segments, predicted_segments, self.by_class)
        true_segments = self._with_one_thing_class(true_segments)
        predicted_segments = self._with_one_thing_class(predicted_segments)
        self._count(table, true_segments, predicted_segments, self._agnostic)

    def include(self, other: "PanopticQuality") -> None:
        for id, stat in other.by_class.items():
            self.by_class[id].include(stat)
        for id, stat in other._agnostic.items():
            self._agnostic[id].include(stat)

    def has_stuff(self) -> bool:
        """Whether the truth had any."""
        stuff = [stat for id, stat in self.by_class.items() if id not in self._things]
        return any(stat.true_positives or stat.false_negatives for stat in stuff)

    def summary(self) -> dict[str, float]:
        """From 0 to 100, under the official names."""
        figures = {}
        for prefix, stats in (("", self.by_class), ("a", self._agnostic)):
            things = [stat for id, stat in stats.items() if id in self._things]
            stuff = [stat for id, stat in stats.items() if id not in self._things]
            for suffix, group in (("", list(stats.values())), ("_th", things), ("_st", stuff)):
                rows = [stat.qualities() for stat in group]
                means = 100 * np.mean(rows or [(0, 0, 0)], axis=0)
                for name, value in zip(_QUALITIES, means.tolist(), strict=True):
                    figures[prefix + name + suffix] = value
        return figures

    def _with_one_thing_class(self, segments: list[Segment]) -> list[Segment]:
        return [
            one._replace(category_id=_ANY_THING) if one.category_id in self._things else one
            for one in segments
        ]

    def _count(
        self,
        table: np.ndarray,
        true: list[Segment],
        predicted: list[Segment],
        stats: dict[int, PQStat],
    ) -> None:
        true_classes = np.array([segment.category_id for segment in true])
        predicted_classes = np.array([segment.category_id for segment in predicted])
        iou = segment_ious(table)
        is_single = np.array([segment is not _VOID and not segment.is_crowd for segment in true])
        is_same_class = true_classes[:, None] == predicted_classes
        matches = (iou > 0.5) & is_same_class & is_single[:, None]
        for row, column in np.argwhere(matches):
            stat = stats[true[row].category_id]
            stat.true_positives += 1
            stat.iou += float(iou[row, column])

        crowd_rows = {}
        for row, segment in enumerate(true):
            if segment.is_crowd:
                crowd_rows[segment.category_id] = row
                is_missed = self._is_lars and _official_crowd_miss(table, true, predicted, row)
            else:
                is_missed = is_single[row] and not matches[row].any()
            if is_missed:
                stats[segment.category_id].false_negatives += 1

        areas = table.sum(0)
        on_shore = table[true_classes == STATIC_OBSTACLE.id].sum(0)
        is_unmatched = (areas > 0) & ~matches.any(0) & (predicted_classes >= 0)
        for column in np.flatnonzero(is_unmatched):
            id = predicted[column].category_id
            excused_px = table[0, column]
            if self._is_lars and id in self._things:
                excused_px += on_shore[column]
            if id in crowd_rows:
                excused_px += table[crowd_rows[id], column]
            if excused_px <= areas[column] / 2:
                stats[id].false_positives += 1


def _official_crowd_miss(
    table: np.ndarray, true: list[Segment], predicted: list[Segment], crowd: int
) -> bool:
    """The official evaluator's rule for a missed crowd, with its bug.

    It means to ask whether half of the crowd was called free. It looks instead at a leftover loop
    variable: the highest predicted id on the highest true id. Kept, as the leaderboard has it.
    """
    last_true = max(np.flatnonzero(table.any(1)), key=lambda row: true[row].id)
    last_predicted = max(np.flatnonzero(table[last_true]), key=lambda column: predicted[column].id)
    is_free = [s.category_id in (_VOID.category_id, WATER.id, SKY.id) for s in true]
    return bool(table[is_free, last_predicted].sum() >= table[crowd].sum() / 2)
