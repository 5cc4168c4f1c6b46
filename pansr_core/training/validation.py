"""Scores a network in training by the official protocol, each process taking a share."""

import math

import cv2
import numpy as np

from pansr_core.data.split import Split
from pansr_core.drawing.overlay import draw_overlay, tint
from pansr_core.evaluation.scores import Scores
from pansr_core.evaluation.split_scoring import read_truth
from pansr_core.inference.predictor import Predictor
from pansr_core.structures.labels import labels_of
from pansr_core.training.distributed import DistributedContext

_PICTURES = 4
_PICTURE_WIDTH = 1280


def validate(
    predictor: Predictor, split: Split, context: DistributedContext
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """The figures, and by name a few of this process's frames with truth beside prediction."""
    scores = Scores(split.classes)
    pictures = {}
    numbers = range(context.rank, len(split), context.size)
    shown = numbers[:: max(math.ceil(len(numbers) / _PICTURES), 1)]
    for number in numbers:
        truth = read_truth(split, number)
        rgb = split.picture(number)
        result = predictor(rgb)
        scores.include(Scores.of(truth, labels_of(result), split.classes))
        if number in shown:
            true_overlay = tint(rgb, truth.labels.category_ids(), split.classes)
            pair = np.hstack([true_overlay, draw_overlay(rgb, result)])
            zoom = min(1, _PICTURE_WIDTH / pair.shape[1])
            small = cv2.resize(pair, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            pictures[split.entries[number].name] = small
    total = Scores(split.classes)
    for share in context.gather(scores):
        total.include(share)
    figures = {name: value for name, value in total.figures().items() if value is not None}
    if not total.quality.has_stuff():  # the official evaluator would give 0
        figures = {name: value for name, value in figures.items() if not name.endswith("_st")}
    return figures, pictures
