"""What goes into the contest for pixels and what comes out, for every way to compute it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

MASK_STRIDE = 4
OUTSIDE_LOGIT = -300.0
# Times a row's number, plus less than this for the column, orders pixels by how low they lie.
ROW_KEY = 2**16


@dataclass(frozen=True)
class MaskCandidates:
    """The K queries that compete. The arrays are on the host."""

    features: Tensor  # [D, H, W]
    embeddings: Tensor  # [K, D]
    windows: np.ndarray  # [K, (left, top, right, bottom)] in cells
    ranks: np.ndarray  # [K], float32
    is_thing: np.ndarray  # [K]
    centre_columns: np.ndarray  # [K] in output pixels
    input_size: tuple[int, int]  # of the network's input, without its padding
    output_size: tuple[int, int]


class Ownership(NamedTuple):
    owners: Tensor  # [height, width] int16: 1 + the owner where its mask is on, else 0
    counts: np.ndarray  # [4, K]; its rows follow


# Pixels where a mask is on; that a query owns; both; and of those the lowest, as `pixel_key`.
MASK_AREA, OWNED_AREA, AREA, LOWEST = range(4)


def pixel_key(row: int | np.ndarray, columns: np.ndarray, centre: int) -> np.ndarray:
    """Larger for lower pixels, then for those nearer to the centre column, then further right."""
    nearness = ROW_KEY - 2 - 2 * np.abs(columns - centre)
    return row * ROW_KEY + nearness + np.where(columns > centre, 1, 0)


def pixel_of_key(key: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(column, row)."""
    distance = (ROW_KEY - 1 - key % ROW_KEY) // 2
    is_right = key % 2 == 1
    column = centre + np.where(is_right, distance, -distance)
    return column, key // ROW_KEY
