"""Panoptic quality as the official LaRS evaluator computes it."""

import operator
from collections import defaultdict
from dataclasses import astuple, dataclass

import numpy as np

from pansr_core.evaluation.overlap import overlap_table, segment_ious
from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER, Category, has_lars_stuff
from pansr_core.structures.labels import Labels, Segment

_VOID = Segment(0, -1)
_ANY_THING = 256  # no data set's class


@dataclass
class PQStat:
    iou: float = 0
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0

    def qualities(self) -> tuple[float, float, float]:
        """PQ, SQ and RQ, from 0 to 1."""
        total = self.true_positives + (self.false_positives + self.false_negatives) / 2
        return self.iou / total, self.iou / max(self.true_positives, 1), self.true_positives / total

    def figures(self) -> dict[str, float]:
        qualities = dict(zip(("PQ", "SQ", "RQ"), (100 * q for q in self.qualities()), strict=True))
        return qualities | {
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
        table = overlap_table(truth, predicted) if table is None else table
        sides = [_VOID, *truth.segments], [_VOID, *predicted.segments]
        self._count(table, *sides, self.by_class)
        true, guessed = (
            [
                s._replace(category_id=_ANY_THING) if s.category_id in self._things else s
                for s in side
            ]
            for side in sides
        )
        self._count(table, true, guessed, self._agnostic)

    def include(self, other: "PanopticQuality") -> None:
        for ours, theirs in ((self.by_class, other.by_class), (self._agnostic, other._agnostic)):
            for id, tally in theirs.items():
                ours[id] = PQStat(*map(operator.add, astuple(ours[id]), astuple(tally)))

    def summary(self) -> dict[str, float]:
        """From 0 to 100, under the official names."""
        figures = {}
        for prefix, tallies in (("", self.by_class), ("a", self._agnostic)):
            for suffix, kinds in (("", (True, False)), ("_th", (True,)), ("_st", (False,))):
                rows = [t.qualities() for id, t in tallies.items() if (id in self._things) in kinds]
                means = 100 * np.mean(rows or [(0, 0, 0)], axis=0)
                for name, value in zip(("PQ", "SQ", "RQ"), means.tolist(), strict=True):
                    figures[prefix + name + suffix] = value
        return figures

    def _count(
        self,
        table: np.ndarray,
        true: list[Segment],
        guessed: list[Segment],
        tallies: dict[int, PQStat],
    ) -> None:
        true_classes, classes = (
            np.array([s.category_id for s in side]) for side in (true, guessed)
        )
        areas = table.sum(0)
        iou = segment_ious(table)
        is_single = np.array([segment is not _VOID and not segment.is_crowd for segment in true])
        matches = (iou > 0.5) & (true_classes[:, None] == classes) & is_single[:, None]
        for row, column in np.argwhere(matches):
            tally = tallies[true[row].category_id]
            tally.true_positives += 1
            tally.iou += float(iou[row, column])

        crowds = {}
        for row, segment in enumerate(true):
            if segment.is_crowd:
                crowds[segment.category_id] = row
                is_missed = self._is_lars and _official_crowd_miss(table, true, guessed, row)
            else:
                is_missed = is_single[row] and not matches[row].any()
            if is_missed:
                tallies[segment.category_id].false_negatives += 1

        on_shore = table[true_classes == STATIC_OBSTACLE.id].sum(0) * self._is_lars
        for column in np.flatnonzero((areas > 0) & ~matches.any(0) & (classes >= 0)):
            id = guessed[column].category_id
            excused = table[0, column] + (id in self._things) * on_shore[column]
            excused += table[crowds[id], column] if id in crowds else 0
            if excused <= areas[column] / 2:
                tallies[id].false_positives += 1


def _official_crowd_miss(
    table: np.ndarray, true: list[Segment], guessed: list[Segment], crowd: int
) -> bool:
    """The official evaluator's rule for a missed crowd, with its bug.

    It means to ask whether half of the crowd was called free. It looks instead at a leftover loop
    variable: the highest predicted id on the highest true id. Kept, as the leaderboard has it.
    """
    last_true = max(np.flatnonzero(table.any(1)), key=lambda row: true[row].id)
    last_guess = max(np.flatnonzero(table[last_true]), key=lambda column: guessed[column].id)
    is_free = [s.category_id in (_VOID.category_id, WATER.id, SKY.id) for s in true]
    return bool(table[is_free, last_guess].sum() >= table[crowd].sum() / 2)
