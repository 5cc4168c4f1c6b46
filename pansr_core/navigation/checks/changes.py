"""Compares each cell with what it looked like a moment ago."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.navigation.checks.cell_masks import grown, opened
from pansr_core.navigation.checks.evidence import GRID, Evidence

_LEAST_LIKENESS = 0.6  # the correlation of two frames' layouts, if they show the same scene
_MOST_SHIFT_CELLS = 3
_DETAIL_FLOOR = 0.3  # grey levels
_LOST = np.log(2.5)  # the fall in detail at which a cell is lost
_REGAINED = np.log(1.6)
_FORGETTING_S = 0.5
_FORGETTING_LOST_S = 20.0
_LONGEST_GAP_S = 2.0
_LEAST_STUCK_DETAIL = 0.5  # grey levels: a codec may rightly leave smoother water as it was
_LEAST_MOVING_SHARE = 0.25


class Changes(NamedTuple):
    """Masks [*GRID]."""

    is_lost: np.ndarray  # its detail went suddenly, and has not come back
    is_stuck: np.ndarray  # a band that is exactly as it was, while the rest moves
    is_suspect: np.ndarray  # it was unknown, or an obstacle vanished here as the detail fell


class _Frame(NamedTuple):
    time_s: float
    evidence: Evidence
    is_dry: np.ndarray
    usual_detail: np.ndarray  # its logarithm over the last moments; NaN where no water was
    is_lost: np.ndarray


class ChangeWatch:
    def __init__(self) -> None:
        self._last: _Frame | None = None

    def update(
        self, evidence: Evidence, is_dry: np.ndarray, was_unknown: np.ndarray, time_s: float
    ) -> Changes:
        """`is_dry` [*GRID] marks the cells that hold anything but visible water."""
        detail = np.log(cv2.blur(evidence.detail, (3, 3)) + _DETAIL_FLOOR)
        water_detail = np.where(grown(is_dry, 3, 3), np.nan, detail)
        nothing = np.zeros(GRID, bool)
        last = self._last
        if last is None or not _continues(last, evidence, time_s):
            self._last = _Frame(time_s, evidence, is_dry, water_detail, nothing)
            return Changes(nothing, nothing, nothing)

        # The view shifts as the boat rocks, so a cell need only match its smoothest neighbour.
        least = cv2.erode(np.nan_to_num(last.usual_detail, nan=np.inf), np.ones((3, 5), np.uint8))
        least = np.where(last.is_lost, last.usual_detail, least)
        fall = np.where(np.isnan(last.usual_detail), 0, least - detail)
        is_lost = opened(fall > np.where(last.is_lost, _REGAINED, _LOST), 2, 3)

        elapsed_s = time_s - last.time_s
        usual = _faded(last.usual_detail, water_detail, elapsed_s / _FORGETTING_S)
        usual = np.where(np.isnan(last.usual_detail), water_detail, usual)
        usual[is_lost] = _faded(least[is_lost], detail[is_lost], elapsed_s / _FORGETTING_LOST_S)
        self._last = _Frame(time_s, evidence, is_dry, usual, is_lost)

        has_vanished = last.is_dry & ~grown(is_dry, 3, 3)
        has_faded = last.evidence.detail > 2 * evidence.detail
        is_suspect = was_unknown | (has_vanished & has_faded)
        return Changes(is_lost, _stuck_cells(last.evidence, evidence, is_dry), is_suspect)


def _faded(old: np.ndarray, new: np.ndarray, time_constants: float) -> np.ndarray:
    return new + (old - new) * math.exp(-time_constants)


def _continues(last: _Frame, evidence: Evidence, time_s: float) -> bool:
    """Whether the frame follows soon after the last one, and shows the same scene."""
    if not 0 < time_s - last.time_s <= _LONGEST_GAP_S:
        return False
    margin = _MOST_SHIFT_CELLS
    middle = _layout(evidence)[margin:-margin, margin:-margin]
    likeness = cv2.matchTemplate(_layout(last.evidence), middle, cv2.TM_CCOEFF_NORMED)
    return bool(likeness.max() > _LEAST_LIKENESS)


def _layout(evidence: Evidence) -> np.ndarray:
    """Without the level bands of sky and water, which all scenes share."""
    return np.arcsinh((evidence.brightness - cv2.blur(evidence.brightness, (9, 1))) / 4)


def _stuck_cells(before: Evidence, now: Evidence, is_dry: np.ndarray) -> np.ndarray:
    is_same = (before.brightness == now.brightness) & (before.detail == now.detail)
    # A codec repeats mirror-like water for a moored boat, but then it repeats the shore too.
    if np.count_nonzero(is_dry & ~is_same) <= _LEAST_MOVING_SHARE * np.count_nonzero(is_dry):
        return np.zeros(GRID, bool)
    is_repeated = opened(is_same, 1, GRID[1] // 2)
    has_detail = (is_repeated & (now.detail > _LEAST_STUCK_DETAIL)).any(1, keepdims=True)
    return is_repeated & has_detail
