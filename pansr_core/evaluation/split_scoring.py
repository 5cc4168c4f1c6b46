"""Scores a whole split from a folder of predictions, and makes such a folder with a model."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from pansr_core.data.footage import NamedFrame
from pansr_core.data.predictions import write_labels
from pansr_core.data.split import Split
from pansr_core.drawing.overlay import tint
from pansr_core.evaluation.evaluator import Evaluator
from pansr_core.evaluation.prediction_files import PredictionFiles
from pansr_core.evaluation.scores import Scores, Truth
from pansr_core.structures.labels import Labels
from pansr_core.structures.segmentation import Segmenter
from pansr_core.support.background import read_ahead, write_behind
from pansr_core.support.pictures import read_picture
from pansr_core.support.progress import progress_bar


def read_truth(split: Split, number: int) -> Truth:
    return Truth(split.labels(number), split.semantic(number))


def predict_pictures(
    segment: Segmenter, pictures: dict[str, Path], out: Path, split: Split | None = None
) -> None:
    """`pictures` are by name. Those of a `split` are turned the same way up as its labels."""

    def frames() -> Iterator[NamedFrame]:
        for number, (name, path) in enumerate(pictures.items()):
            yield NamedFrame(name, path, split.picture(number) if split else read_picture(path))

    with write_behind() as write, progress_bar() as progress:
        for frame in progress.track(read_ahead(frames()), len(pictures), description="predicting"):
            write(write_labels, out, frame, segment(frame.rgb))


def score_split(split: Split, predictions: PredictionFiles) -> Evaluator:
    def read(number: int) -> tuple[Truth, Labels | np.ndarray]:
        truth = read_truth(split, number)
        name = split.entries[number].name
        return truth, predictions.read(name, truth.labels.indices.shape, split.classes)

    def score(number: int) -> Scores:
        truth, predicted = read(number)
        return Scores.of(truth, predicted, split.classes)

    def draw(number: int) -> np.ndarray:
        truth, predicted = read(number)
        shown = predicted if isinstance(predicted, Labels) else truth.labels
        if split.entries[number].picture.is_file():
            rgb = split.picture(number)
        else:
            rgb = np.full((*shown.indices.shape, 3), 128, np.uint8)
        if rgb.shape[:2] != shown.indices.shape:
            return rgb
        return tint(rgb, shown.category_ids(), split.classes)

    evaluator = Evaluator(split.classes, predictions.is_panoptic)
    attributes = split.attributes()
    with ThreadPoolExecutor(os.cpu_count()) as threads, progress_bar() as progress:
        scored = threads.map(score, range(len(split)))
        for number, scores in enumerate(progress.track(scored, len(split), description="scoring")):
            name = split.entries[number].name
            evaluator.add(name, scores, attributes.get(name, []), partial(draw, number))
    return evaluator
