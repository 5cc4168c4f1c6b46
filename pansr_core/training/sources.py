"""The order in which training pictures are drawn, with a weight for each source."""

import numpy as np

from pansr_core.data.split import Split
from pansr_core.errors import PansrError


def picture_weights(splits: list[Split], source_weights: dict[str, float]) -> np.ndarray:
    """One for each picture of each split: the product of the weights of its sources.

    A source is the start of a picture's name, or its data set's folder name and a slash.
    """
    names = [
        (entry.name, f"{split.path.resolve().parent.name}/{entry.name}")
        for split in splits
        for entry in split.entries
    ]
    weights = np.ones(len(names))
    for source, weight in source_weights.items():
        matches = [(full if "/" in source else name).startswith(source) for name, full in names]
        if not any(matches):
            raise PansrError(
                f"data.source_weights names '{source}', but no training picture's name starts "
                f"with that; the first is {names[0][1]}"
            )
        weights[matches] *= weight
    if not weights.any():
        raise PansrError("data.source_weights leaves no picture to train on")
    return weights


def epoch_order(weights: np.ndarray, seed: int, epoch: int) -> np.ndarray:
    """As many picture numbers as weights. Each comes as often as is its due, give or take one."""
    random = np.random.default_rng([seed, 1, epoch])
    slots = random.permutation(len(weights))
    ends = np.cumsum(weights / weights.mean())
    pictures = np.searchsorted(ends, slots + random.random(), side="right")
    return np.minimum(pictures, np.flatnonzero(weights)[-1])
