"""Water must look like water: a region that does not is unknown, whatever the model calls it."""

from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.navigation.checks.appearance_network import cause_probabilities
from pansr_core.navigation.checks.causes import DESCRIPTIONS, Cause
from pansr_core.navigation.checks.cell_masks import grown, opened
from pansr_core.navigation.checks.changes import ChangeWatch
from pansr_core.navigation.checks.evidence import GRID, gather_evidence, reduced
from pansr_core.navigation.checks.grain import grainy_cells
from pansr_core.navigation.checks.seams import has_seam
from pansr_core.navigation.checks.wraps import is_wrapped
from pansr_core.navigation.faults import BlindError
from pansr_core.navigation.geometry.field_of_view import quarter_turns

# Probabilities of a fault. A region needs one cell that is sure, and takes in all that are likely.
_SURE = 0.9
_SURE_IF_SUSPECT = 0.4
_LIKELY = 0.6
# Grey levels. The network lets some black water pass, as shores are often black.
_BLACK = 14
_LEAST_DETAIL_IN_BLACK = 0.35
_MOST_UNKNOWN_SHARE = 0.7  # of the water
_LEAST_BLINDING_SHARE = 0.1  # of the picture: a glimpse of water between boats blinds nobody
_SAMPLES_PER_CELL = 4  # of the labels, along each side


class UnknownWater(NamedTuple):
    is_unknown: np.ndarray  # [h, w]: equal cells that together cover the picture as it arrived
    doubts: tuple[str, ...]


class AppearanceWatch:
    """One camera's."""

    def __init__(self) -> None:
        self._changes = ChangeWatch()
        self._was_unknown = np.zeros(GRID, bool)

    def check(
        self,
        rgb: np.ndarray,
        panoptic: np.ndarray,
        water: int,
        is_visible: np.ndarray,
        down: np.ndarray,
        time_s: float,
    ) -> UnknownWater:
        """Raises BlindError if too much is unknown. `down` is (x, y) in the picture."""
        turns = -quarter_turns(down) % 4
        is_water = (_sampled(panoptic, turns) == water) & _sampled(is_visible.view(np.uint8), turns)
        water_shares = cv2.resize(
            is_water.astype(np.float32), GRID[::-1], interpolation=cv2.INTER_AREA
        )
        has_water = water_shares > 0

        small = reduced(rgb, turns)
        # Here, while rgb is in the cache.
        is_torn = has_seam(rgb, panoptic, water, is_visible) or is_wrapped(rgb)
        evidence = gather_evidence(small)
        changes = self._changes.update(evidence, water_shares < 1, self._was_unknown, time_s)
        probabilities = cause_probabilities(evidence.measures)
        is_faulty = _faulty_cells(1 - probabilities[Cause.NONE], has_water, changes.is_suspect)
        self._was_unknown = is_faulty

        is_black = (evidence.brightness < _BLACK) & (evidence.detail < _LEAST_DETAIL_IN_BLACK)
        regions = {
            Cause.DARK: opened(is_black, 3, 3) & has_water,
            Cause.COVERED: grainy_cells(evidence) & has_water & ~is_faulty,
            Cause.FADED: changes.is_lost & has_water & ~is_faulty,
            Cause.STUCK: changes.is_stuck & has_water & ~is_faulty,
        }
        likeliest = Cause(1 + probabilities[1:, is_faulty].sum(1).argmax())
        regions[likeliest] = is_faulty | regions.get(likeliest, False)
        causes = sorted(regions, key=lambda cause: -np.count_nonzero(regions[cause]))
        is_unknown = np.any(list(regions.values()), axis=0)
        unknown = water_shares[is_unknown].sum()
        allowed = _MOST_UNKNOWN_SHARE * water_shares.sum()
        if unknown > max(allowed, _LEAST_BLINDING_SHARE * water_shares.size):
            raise BlindError(f"the water {DESCRIPTIONS[causes[0]]}")
        if is_torn:
            raise BlindError("the picture is torn: its rows do not fit together")

        doubts = [f"part of the water {DESCRIPTIONS[c]}" for c in causes if regions[c].any()]
        # A fault's edge lies somewhere in the next cell.
        widened = grown(is_unknown, 3, 3)
        return UnknownWater(np.rot90(widened & has_water, -turns), tuple(doubts))


def _sampled(labels: np.ndarray, turns: int) -> np.ndarray:
    size = (GRID[1] * _SAMPLES_PER_CELL, GRID[0] * _SAMPLES_PER_CELL)
    size = size[::-1] if turns % 2 else size
    return np.rot90(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST), turns)


def _faulty_cells(chances: np.ndarray, has_water: np.ndarray, is_suspect: np.ndarray) -> np.ndarray:
    is_sure = has_water & (chances > np.where(is_suspect, _SURE_IF_SUSPECT, _SURE))
    is_likely = is_sure | (has_water & (chances > _LIKELY))
    _, regions = cv2.connectedComponents(is_likely.view(np.uint8))
    return np.isin(regions, regions[is_sure])
