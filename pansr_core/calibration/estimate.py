"""Values with their uncertainty, which is always the half-width of a 95 % interval."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

_BLOCKS = 6


class Estimate(NamedTuple):
    value: float
    uncertainty: float
    source: str  # completes "from ..."

    def admits(self, value: float) -> bool:
        return abs(value - self.value) <= self.uncertainty

    def in_degrees(self) -> "Estimate":
        """From radians."""
        return Estimate(math.degrees(self.value), math.degrees(self.uncertainty), self.source)


class UndeterminedError(Exception):
    """The recording does not show a value. The text says why, and what to record."""


def jackknife_subsets(count: int) -> np.ndarray:
    """[B, count] bool. Each row leaves out one stretch of time, as neighbours' errors are alike."""
    blocks = min(_BLOCKS, count)
    block_of_sample = np.arange(count) * blocks // count
    return block_of_sample != np.arange(blocks)[:, None]


def jackknife_uncertainty(values: np.ndarray) -> np.ndarray:
    """From [B, ...]: what each of the `jackknife_subsets` gave."""
    freedom = len(values) - 1
    return student.ppf(0.975, freedom) * np.sqrt(freedom) * np.std(values, axis=0)
