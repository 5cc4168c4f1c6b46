"""Scores a network in training by the official protocol, each process taking a share."""

import cv2
import numpy as np

from pansr_core.data.split import Split
from pansr_core.drawing.overlay import draw_overlay, tint
from pansr_core.evaluation.scores import Scores
from pansr_core.evaluation.split_scoring import read_truth
from pansr_core.inference.predictor import Predictor
from pansr_core.structures.labels import labels_of
from pansr_core.support.pictures import read_picture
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
    for number in numbers:
        entry = split.entries[number]
        truth = read_truth(split, number)
        rgb = read_picture(entry.picture, upright=False)
        result = predictor(rgb)
        scores.include(Scores.of(truth, labels_of(result), split.classes))
        if number in numbers[:: -(-len(numbers) // _PICTURES)]:
            pair = np.hstack(
                [tint(rgb, truth.labels.category_ids(), split.classes), draw_overlay(rgb, result)]
            )
            zoom = min(1, _PICTURE_WIDTH / pair.shape[1])
            pictures[entry.name] = cv2.resize(pair, None, None, zoom, zoom, cv2.INTER_AREA)
    total = Scores(split.classes)
    for share in context.gather(scores):
        total.include(share)
    return {name: value for name, value in total.figures().items() if value is not None}, pictures
