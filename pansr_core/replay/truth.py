"""Scores the frames of a bag that have labels in a LaRS split."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from pansr_core.data.split import Split
from pansr_core.drawing.overlay import tint
from pansr_core.evaluation.evaluator import Evaluator
from pansr_core.evaluation.scores import Scores
from pansr_core.evaluation.split_scoring import read_truth
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import labels_of
from pansr_core.structures.segmentation import Segmentation

_FINGERPRINT_SIZE = (48, 32)
_MOST_DIFFERENCE = 3  # grey levels, which saving as JPEG stays within
_MATCHES_NOTHING = np.full(np.prod(_FINGERPRINT_SIZE), -255, np.int16)
_LEAST_STAMP_DIGITS = 10


def _fingerprint(rgb: np.ndarray) -> np.ndarray:
    """The picture as a few grey levels, [N] int16."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, _FINGERPRINT_SIZE, interpolation=cv2.INTER_AREA)
    return small.ravel().astype(np.int16)


def _fingerprint_of_entry(split: Split, number: int) -> np.ndarray:
    path = split.entries[number].picture
    is_named_by_stamp = path.stem.isdigit() and len(path.stem) >= _LEAST_STAMP_DIGITS
    if is_named_by_stamp or not path.is_file():
        return _MATCHES_NOTHING
    return _fingerprint(split.picture(number))


class TruthMatcher:
    """A label is for the frame whose stamp in nanoseconds is its stem, or that is its picture."""

    def __init__(self, folder: Path, classes: tuple[Category, ...]) -> None:
        """`classes` are the model's."""
        self.split = Split(folder, needs_pictures=False)
        self.split.check_classes(classes)
        self.evaluator = Evaluator(self.split.classes)
        entries = self.split.entries
        self._attributes = self.split.attributes()
        self._numbers_by_stem = {entry.name: number for number, entry in enumerate(entries)}
        self._is_unused = np.ones(len(entries), bool)
        with ThreadPoolExecutor() as threads:
            fingerprints = threads.map(
                partial(_fingerprint_of_entry, self.split), range(len(entries))
            )
            self._fingerprints = np.stack(list(fingerprints))

    def score(self, stamp_ns: int, rgb: np.ndarray, segmentation: Segmentation) -> None:
        """Does nothing for a frame without a label. `rgb` is [H, W, 3] uint8."""
        number = self._entry_of(stamp_ns, rgb)
        if number is None or not self._is_unused[number]:
            return
        truth = read_truth(self.split, number)
        if truth.labels.indices.shape != rgb.shape[:2]:
            return
        self._is_unused[number] = False
        stem = self.split.entries[number].name
        self.evaluator.add(
            stem,
            Scores.of(truth, labels_of(segmentation), self.split.classes),
            self._attributes.get(stem, []),
            lambda: tint(rgb, segmentation.semantic, segmentation.classes),
        )

    def _entry_of(self, stamp_ns: int, rgb: np.ndarray) -> int | None:
        if str(stamp_ns) in self._numbers_by_stem:
            return self._numbers_by_stem[str(stamp_ns)]
        differences = np.abs(self._fingerprints - _fingerprint(rgb)).max(1)
        number = int(np.argmin(np.where(self._is_unused, differences, 255)))
        return number if differences[number] <= _MOST_DIFFERENCE else None
