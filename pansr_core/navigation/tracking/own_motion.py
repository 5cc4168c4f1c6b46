"""The own boat's pose in the frame of the tracks, which never jumps.

Odometry and the IMU may stop, jump or change their frame. Each is tied to the tracks' frame where
the boat is thought to be when it is first heard, and in a gap the boat is taken to carry on.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.tracking.sweep import MOST_LAG_S, SPEED_MPS

_TURN_LIFE_S = 1.0  # how long a turn is taken to go on unseen
_LEAST_TURN_SPAN_S = 0.05  # over which a rate of turn is taken
_SETTLING_S = 0.6  # until then, a velocity may have been taken across a jump
_VELOCITY_LIFE_S = 2.0

# Beyond these, a pose has jumped although nothing says so.
_MOST_TURN_RAD = 0.2
_MOST_TURN_RAD_PER_S = 1.5
_MOST_SHIFT_M = 1.5


@dataclass(eq=False)
class Anchor:
    """Takes one source's poses into the tracks' frame: first the turn, then the shift."""

    turn_rad: float
    shift_m: np.ndarray
    made_s: float
    used_s: float

    @property
    def rotation(self) -> np.ndarray:
        return rotation_by(self.turn_rad)


class OwnPose(NamedTuple):
    """Of the water below the base frame, in the tracks' frame."""

    time_s: float
    heading_rad: float
    turn_rad_per_s: float
    position_m: np.ndarray
    velocity_mps: np.ndarray
    anchor: Anchor | None = None  # None where nothing measures the pose
    has_odometry: bool = False
    miss_rad: float = 0  # how far it is from where it was expected
    miss_m: float = 0

    def carried_to(self, time_s: float) -> "OwnPose":
        seconds = time_s - self.time_s
        left = math.exp(-abs(seconds) / _TURN_LIFE_S)
        turning_s = math.copysign(_TURN_LIFE_S * (1 - left), seconds)
        return OwnPose(
            time_s,
            self.heading_rad + self.turn_rad_per_s * turning_s,
            self.turn_rad_per_s * left,
            self.position_m + self.velocity_mps * seconds,
            self.velocity_mps,
        )


class OwnMotion:
    def __init__(self) -> None:
        self._newest: OwnPose | None = None
        self._anchors: dict[tuple[str, int], Anchor] = {}
        self.velocity_s = -math.inf  # when odometry last gave a velocity

    @property
    def heading_s(self) -> float:
        """When a heading was last measured."""
        return self._newest.time_s if self._newest else -math.inf

    def knows_velocity(self, time_s: float) -> bool:
        return abs(time_s - self.velocity_s) < _VELOCITY_LIFE_S

    def update(self, time_s: float, ego: EgoState, below_camera_m: np.ndarray) -> OwnPose:
        """`below_camera_m` [2] is where `ego` lies from the base frame, in the level frame."""
        newest = self._newest or OwnPose(time_s, 0, 0, np.zeros(2), np.zeros(2))
        if ego.heading_rad is None:
            return newest.carried_to(time_s)
        if time_s < newest.time_s - MOST_LAG_S:  # the clock has gone back
            newest = newest._replace(time_s=time_s, turn_rad_per_s=0, velocity_mps=np.zeros(2))
            self._anchors.clear()
            self.velocity_s = -math.inf

        # A source that has been away has drifted too far from those that stood in for it.
        oldest_s = newest.time_s - MOST_LAG_S
        self._anchors = {key: a for key, a in self._anchors.items() if a.used_s >= oldest_s}
        key = (ego.frame, ego.epoch)
        base_m = ego.position_m - ego.rotation @ below_camera_m
        expected = newest.carried_to(time_s)
        seconds = time_s - newest.time_s

        anchor = self._anchors.get(key)
        pose = _anchored(expected, anchor, ego, base_m) if anchor else None
        if anchor is None or pose is None or self._has_jumped(pose, abs(seconds)):
            turn_rad = expected.heading_rad - ego.heading_rad
            shift_m = expected.position_m - rotation_by(turn_rad) @ base_m
            anchor = Anchor(turn_rad, shift_m, time_s, time_s)
            self._anchors[key] = anchor
            pose = _anchored(expected, anchor, ego, base_m)
        anchor.used_s = max(anchor.used_s, time_s)

        is_settled = time_s - anchor.made_s > _SETTLING_S or not self.knows_velocity(time_s)
        if ego.frame and is_settled and np.isfinite(ego.velocity_mps).all():
            pose = pose._replace(velocity_mps=anchor.rotation @ ego.velocity_mps)
            self.velocity_s = max(self.velocity_s, time_s)
        if seconds >= _LEAST_TURN_SPAN_S and anchor is newest.anchor:
            pose = pose._replace(turn_rad_per_s=(pose.heading_rad - newest.heading_rad) / seconds)
        if seconds >= _LEAST_TURN_SPAN_S or newest.anchor is None or seconds == 0:
            self._newest = pose
        return pose

    def _has_jumped(self, pose: OwnPose, seconds: float) -> bool:
        most_turn_rad = _MOST_TURN_RAD + _MOST_TURN_RAD_PER_S * seconds
        most_shift_m = _MOST_SHIFT_M + 2 * SPEED_MPS * seconds
        return pose.miss_rad > most_turn_rad or pose.miss_m > most_shift_m


def rotation_by(angle_rad: float) -> np.ndarray:
    cos = math.cos(angle_rad)
    sin = math.sin(angle_rad)
    return np.array([[cos, -sin], [sin, cos]])


def _anchored(expected: OwnPose, anchor: Anchor, ego: EgoState, base_m: np.ndarray) -> OwnPose:
    """`expected`, with what `ego` measures put in its place."""
    heading_rad = (ego.heading_rad or 0) + anchor.turn_rad
    miss_rad = math.remainder(heading_rad - expected.heading_rad, math.tau)
    position_m = anchor.rotation @ base_m + anchor.shift_m if ego.frame else expected.position_m
    return expected._replace(
        heading_rad=expected.heading_rad + miss_rad,
        position_m=position_m,
        anchor=anchor,
        has_odometry=bool(ego.frame),
        miss_rad=abs(miss_rad),
        miss_m=math.dist(position_m, expected.position_m),
    )
