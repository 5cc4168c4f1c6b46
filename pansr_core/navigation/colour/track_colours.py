"""Settles each buoy's colour over its track."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.colour.classifier import Colours, decide, is_opposite
from pansr_core.structures.segmentation import Obstacle

_FADING_S = 3.0  # the time in which evidence falls to 1/e
_FORGOTTEN_S = 10.0
_CLEAR_SIDE_PX = 20  # a smaller buoy's pixels are mixed with the background, and count for less


class _Evidence(NamedTuple):
    scores: np.ndarray  # [7]: the weighted mean of the pictures' scores
    weight: float
    seen_s: float


class TrackColours:
    """One camera's."""

    def __init__(self) -> None:
        self._by_track: dict[int, _Evidence] = {}

    def update(
        self,
        time_s: float,
        obstacles: Sequence[Obstacle],
        track_ids: np.ndarray,
        scores: np.ndarray,
    ) -> Colours:
        """`scores` [N, 7] are this picture's, from `colour_scores`."""
        self._by_track = {
            track: evidence
            for track, evidence in self._by_track.items()
            if 0 <= time_s - evidence.seen_s < _FORGOTTEN_S
        }
        settled = scores.copy()
        for n, track in enumerate(track_ids.tolist()):
            earlier = self._by_track.get(track)
            if earlier is None and not scores[n].any():
                continue
            weight = _weight(obstacles[n])
            if earlier:
                kept = earlier.weight * np.exp((earlier.seen_s - time_s) / _FADING_S)
                settled[n] = (kept * earlier.scores + weight * scores[n]) / (kept + weight)
                weight += kept
            self._by_track[track] = _Evidence(settled[n].copy(), weight, time_s)
        # A track may have jumped to a gate's other buoy, so its past cannot overrule the picture.
        settled[is_opposite(settled, scores)] = 0
        return decide(obstacles, settled)


def _weight(obstacle: Obstacle) -> float:
    left, top, right, bottom = obstacle.box_xyxy
    area_px = (right - left) * (bottom - top)
    return min(max(area_px / _CLEAR_SIDE_PX**2, 0.01), 1.0)
