"""The LaRS semantic track: IoU, the water's edge, and obstacles as a planner meets them."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.evaluation.overlap import joint_histogram
from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import Labels, Window

NAMES = ("obstacle", "water", "sky")
OBSTACLE = 0
IS_WATER = 1
IS_SKY = 2
IGNORED = 255
# pixels
_EDGE_REACH = 5
_THING_REACH = 3
_SHORE_REACH = 10
_LEAST_COVERAGE = 0.7


def to_semantic(class_ids: np.ndarray, void: int) -> np.ndarray:
    """From LaRS class ids, in which void is 0."""
    table = np.full(256, OBSTACLE, np.uint8)
    table[[0, WATER.id, SKY.id]] = void, IS_WATER, IS_SKY
    return cv2.LUT(class_ids, table)


class SemanticScore(NamedTuple):
    counts: Counter[str]  # to be added up over frames
    is_detected: dict[int, bool]  # by the number of each true thing
    misses: list[Window]
    false_alarms: list[Window]


def _square(reach: int) -> np.ndarray:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _square(reach)).view(bool)


def _around(mask: np.ndarray, reach: int) -> Window:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return _widened((slice(top, top + height), slice(left, left + width)), reach)


def _widened(window: Window, reach: int) -> Window:
    rows, columns = window
    return (
        slice(max(rows.start - reach, 0), rows.stop + reach),
        slice(max(columns.start - reach, 0), columns.stop + reach),
    )


def score_semantic(
    truth: Labels,
    true: np.ndarray | None,
    predicted: np.ndarray,
    predicted_ids: np.ndarray | None,
    things: set[int],
) -> SemanticScore:
    """`true` and `predicted` are semantic [H, W] uint8; `true` follows from `truth` by default.

    `predicted_ids` are classes, which only a panoptic prediction has.
    """
    true_ids = truth.category_ids()
    if true is None:
        true = to_semantic(true_ids, IGNORED)
    counts = _overlap_counts(true, predicted)
    is_shore = true_ids == STATIC_OBSTACLE.id
    is_water = true == IS_WATER
    is_obstacle = predicted == OBSTACLE

    near_things = np.zeros_like(is_shore)
    is_detected = {}
    misses = []
    for number, window in truth.windows_of(things).items():
        area = _widened(window, _THING_REACH)
        mask = truth.indices[area] == number
        grown = _grown(mask, _THING_REACH)
        near_things[area] |= grown
        covered = np.count_nonzero(grown & is_obstacle[area] & ~is_shore[area])
        is_detected[number] = bool(covered > _LEAST_COVERAGE * np.count_nonzero(mask))
        if not is_detected[number]:
            misses.append(window)
    counts["TP"] = len(is_detected) - len(misses)
    counts["FN"] = len(misses)

    area = _around(is_shore, _EDGE_REACH)
    shore = np.ascontiguousarray(is_shore[area])
    water = np.ascontiguousarray(is_water[area])
    is_near_both = _grown(shore, _EDGE_REACH) & _grown(water, _EDGE_REACH)
    band = is_near_both & (shore | water) & ~near_things[area]
    right_shore = _count(band & shore & is_obstacle[area])
    right_water = _count(band & water & (predicted[area] == IS_WATER))
    counts["edge"] = _count(band)
    counts["edge_right"] = right_shore + right_water
    counts["edge_shared"] = min(right_shore, right_water)
    counts["edge_union"] = counts["edge"] - max(right_shore, right_water)
    if predicted_ids is not None:
        counts["edge_right_class"] = _count(band & (predicted_ids[area] == true_ids[area]))

    open_water = cv2.erode(is_water.view(np.uint8), _square(_SHORE_REACH)).view(bool)
    is_false = open_water & is_obstacle
    false_alarms = _blobs(is_false)
    counts["FP"] = len(false_alarms)
    counts["false_pixels"] = _count(is_false)
    counts["open_water"] = _count(open_water)
    return SemanticScore(counts, is_detected, misses, false_alarms)


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))


def _overlap_counts(true: np.ndarray, predicted: np.ndarray) -> Counter[str]:
    counts: Counter[str] = Counter()
    confusion = joint_histogram(true, predicted, (256, 256))[: len(NAMES)]
    for label, name in enumerate(NAMES):
        shared = int(confusion[label, label])
        counts[f"shared_{name}"] = shared
        counts[f"union_{name}"] = int(confusion[label].sum() + confusion[:, label].sum()) - shared
    return counts


def _blobs(mask: np.ndarray) -> list[Window]:
    """The bounding box of each connected piece."""
    rows, columns = _around(mask, 1)
    stats = cv2.connectedComponentsWithStats(mask[rows, columns].view(np.uint8), connectivity=8)[2]
    windows = []
    for left, top, width, height in stats[1:, :4].tolist():
        top += rows.start
        left += columns.start
        windows.append((slice(top, top + height), slice(left, left + width)))
    return windows


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def semantic_summary(counts: Counter[str]) -> dict[str, float | None]:
    """Under the official names. None where the official evaluator divides by zero."""
    ious = {
        f"IoU_{name}": percent(counts[f"shared_{name}"], counts[f"union_{name}"]) for name in NAMES
    }
    mean_iou = None if None in ious.values() else sum(filter(None, ious.values())) / len(ious)
    found = counts["TP"]
    missed = counts["FN"]
    false = counts["FP"]
    f1 = percent(2 * found, 2 * found + missed + false) or 0.0
    return {
        **ious,
        "mIoU": mean_iou,
        "WE_acc": percent(counts["edge_right"], counts["edge"]),
        "WE_IoU": percent(counts["edge_shared"], counts["edge_union"]),
        "TP": found,
        "FN": missed,
        "FP": false,
        "FPr": percent(counts["false_pixels"], counts["open_water"]),
        "Pr": percent(found, found + false) or 0.0,
        "Re": percent(found, found + missed) or 0.0,
        "F1": f1,
        "Q": None if mean_iou is None else mean_iou * f1 / 100,
    }
