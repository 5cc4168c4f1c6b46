"""Scores the frames of a bag that have labels in a LaRS split."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from pansr_core.data.split import Split
from pansr_core.drawing.overlay import tint
from pansr_core.evaluation.evaluator import Evaluator
from pansr_core.evaluation.scores import Scores
from pansr_core.evaluation.split_scoring import read_truth
from pansr_core.structures.labels import labels_of
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.pictures import read_picture

_LIKENESS_SIZE = (48, 32)
_MOST_DIFFERENCE = 3  # grey levels, which saving as JPEG stays within


def _likeness(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, _LIKENESS_SIZE, interpolation=cv2.INTER_AREA).ravel().astype(np.int16)


class TruthMatcher:
    """A label is for the frame whose stamp in nanoseconds is its stem, or that is its picture."""

    def __init__(self, folder: Path) -> None:
        self.split = split = Split(folder, needs_pictures=False)
        self.evaluator = Evaluator(split.classes)
        self._attributes = split.attributes()
        self._by_stem = {entry.name: number for number, entry in enumerate(split.entries)}
        self._is_unused = np.ones(len(split), bool)

        def likeness(path: Path) -> np.ndarray:
            is_by_picture = path.is_file() and not (path.stem.isdigit() and len(path.stem) > 9)
            return (
                _likeness(read_picture(path, upright=False))
                if is_by_picture
                else np.full(np.prod(_LIKENESS_SIZE), -255, np.int16)
            )

        with ThreadPoolExecutor() as threads:
            self._likenesses = np.stack(
                list(threads.map(likeness, (entry.picture for entry in split.entries)))
            )

    def score(self, stamp_ns: int, rgb: np.ndarray, segmentation: Segmentation) -> None:
        number = self._by_stem.get(str(stamp_ns))
        if number is None:
            differences = np.abs(self._likenesses - _likeness(rgb)).max(1)
            number = int(np.argmin(np.where(self._is_unused, differences, 255)))
            if differences[number] > _MOST_DIFFERENCE:
                return
        truth = read_truth(self.split, number)
        stem = self.split.entries[number].name
        if self._is_unused[number] and truth.labels.indices.shape == rgb.shape[:2]:
            self._is_unused[number] = False
            scores = Scores.of(truth, labels_of(segmentation), self.split.classes)
            self.evaluator.add(
                stem,
                scores,
                self._attributes.get(stem, []),
                lambda: tint(rgb, segmentation.semantic, segmentation.classes),
            )
