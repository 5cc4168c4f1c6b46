"""Where the own boat is, and how it moves."""

from typing import NamedTuple

import numpy as np


class EgoState(NamedTuple):
    """The level frame within the frame that tracks are kept in."""

    frame: str  # the odometry's, or empty where that frame moves with the boat
    heading_rad: float | None
    position_m: np.ndarray
    velocity_mps: np.ndarray
    epoch: int = 0  # changes when the pose jumps: states of two epochs must not be compared

    @property
    def rotation(self) -> np.ndarray:
        cos = np.cos(self.heading_rad or 0)
        sin = np.sin(self.heading_rad or 0)
        return np.array([[cos, -sin], [sin, cos]])


ON_BOARD = EgoState("", None, np.zeros(2), np.zeros(2))  # where nothing measures the motion
