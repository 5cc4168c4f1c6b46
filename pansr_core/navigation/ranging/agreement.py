"""Notices a range sensor that keeps disagreeing with the camera."""

import math

import numpy as np

_FADING_S = 3.0  # the time in which a picture's vote falls to 1/e
_LEAST_DISPUTE_S = 2.0  # of pictures that disagree
_RAISED_SHARE = 0.6  # of the votes; one odd obstacle among several is no dispute
_CLEARED_SHARE = 0.3
_LONGEST_VOTE_S = 0.5  # that one picture stands for
_LEAST_SCALE = 0.25


class Agreement:
    """A dispute ends by agreement, not by a lack of obstacles to compare."""

    def __init__(self) -> None:
        self.is_disputed = False
        self.scale = 1.0  # measured ranges over the camera's, where that is less than 1
        self._share = 0.0
        self._disputed_s = 0.0
        self._time_s = math.inf

    def update(self, time_s: float, agreeing: int, unseen: int, ratios: np.ndarray) -> None:
        """Counts of obstacles, and measured over camera ranges for each one that conflicts."""
        interval_s = min(max(time_s - self._time_s, 0), _LONGEST_VOTE_S)
        self._time_s = time_s
        against = unseen + len(ratios)
        if not against + agreeing:
            return
        weight = 1 - math.exp(-interval_s / _FADING_S)
        share = against / (against + agreeing)
        self._share += weight * (share - self._share)
        self._disputed_s = self._disputed_s + interval_s if share > _RAISED_SHARE else 0.0
        if len(ratios):
            scale = min(max(float(np.median(ratios)), _LEAST_SCALE), 1.0)
            self.scale += min(4 * weight, 1) * (scale - self.scale)

        if self._share > _RAISED_SHARE or self._disputed_s >= _LEAST_DISPUTE_S:
            self.is_disputed = True
            self._share = max(self._share, _RAISED_SHARE)
        elif self._share < _CLEARED_SHARE and self.is_disputed:
            self.is_disputed = False
            self.scale = 1.0
