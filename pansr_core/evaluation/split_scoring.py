"""Scores a whole split from a folder of predictions, and makes such a folder with a model."""

import os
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


def predict_pictures(segment: Segmenter, pictures: dict[str, Path], out: Path) -> None:
    stills = (
        NamedFrame(name, path, read_picture(path, upright=False)) for name, path in pictures.items()
    )
    with write_behind() as write, progress_bar() as progress:
        for still in progress.track(read_ahead(stills), len(pictures), description="predicting"):
            write(write_labels, out, still, segment(still.rgb))


def score_split(split: Split, predictions: PredictionFiles) -> Evaluator:
    def read(number: int) -> tuple[Truth, Labels | np.ndarray]:
        truth = read_truth(split, number)
        return truth, predictions.read(
            split.entries[number].name, truth.labels.indices.shape, split.classes
        )

    def picture(number: int) -> np.ndarray:
        truth, predicted = read(number)
        path = split.entries[number].picture
        shown = predicted if isinstance(predicted, Labels) else truth.labels
        rgb = (
            read_picture(path, upright=False)
            if path.is_file()
            else np.full((*shown.indices.shape, 3), 128, np.uint8)
        )
        return (
            tint(rgb, shown.category_ids(), split.classes)
            if rgb.shape[:2] == shown.indices.shape
            else rgb
        )

    evaluator = Evaluator(split.classes, predictions.is_panoptic)
    attributes = split.attributes()
    with ThreadPoolExecutor(os.cpu_count()) as threads, progress_bar() as progress:
        scored = threads.map(
            lambda number: Scores.of(*read(number), split.classes), range(len(split))
        )
        for number, scores in enumerate(progress.track(scored, len(split), description="scoring")):
            stem = split.entries[number].name
            evaluator.add(stem, scores, attributes.get(stem, []), partial(picture, number))
    return evaluator
