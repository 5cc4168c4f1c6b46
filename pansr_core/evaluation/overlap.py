"""How two label images overlap. Nearly every figure follows from such a table."""

import numpy as np

from pansr_core.structures.label_images import runs
from pansr_core.structures.labels import Labels


def joint_histogram(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The number of pixels with each pair of values, of two label images of one size."""
    first = first.ravel()
    second = second.ravel()
    is_change = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts, lengths = runs(is_change)
    table = np.zeros(shape, np.int64)
    np.add.at(table, (first[starts], second[starts]), lengths)
    return table


def overlap_table(truth: Labels, predicted: Labels) -> np.ndarray:
    """Pixels shared by [true index, predicted index]; row and column 0 are void."""
    shape = (len(truth.segments) + 1, len(predicted.segments) + 1)
    return joint_histogram(truth.indices, predicted.indices, shape)


def segment_ious(table: np.ndarray) -> np.ndarray:
    """A prediction's pixels on true void are left out of the union."""
    true_areas = table.sum(1, keepdims=True)
    predicted_areas = table.sum(0) - table[0]
    unions = true_areas + predicted_areas - table
    return table / np.maximum(unions, 1)
