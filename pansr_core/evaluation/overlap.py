"""How true and predicted segments overlap. Nearly every figure follows from this one table."""

import numpy as np

from pansr_core.labels import Labels


def overlap_table(truth: Labels, predicted: Labels) -> np.ndarray:
    """Pixels shared by [true index, predicted index]; row and column 0 are void."""
    first, second = truth.indices.ravel(), predicted.indices.ravel()
    # Labels come in long runs, and counting runs is many times faster than counting pixels.
    changes = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.append(0, np.flatnonzero(changes) + 1)
    table = np.zeros((len(truth.segments) + 1, len(predicted.segments) + 1), np.int64)
    np.add.at(table, (first[starts], second[starts]), np.diff(starts, append=len(first)))
    return table
