"""Rigid transforms, and those of a moving frame by time."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pansr_core.navigation.geometry.timeline import Timeline

OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
VELOCITY_SPAN_S = 0.5

Quaternion = tuple[float, ...]  # x, y, z, w
Vector = tuple[float, ...]  # x, y, z


class Pose(NamedTuple):
    """Takes points from a child frame into its parent."""

    rotation: np.ndarray  # [3, 3]
    position: np.ndarray  # [3]

    @classmethod
    def of(cls, quaternion: Quaternion | np.ndarray, position: Vector | np.ndarray) -> "Pose":
        return cls(Rotation.from_quat(quaternion).as_matrix(), np.array(position, float))

    def then(self, child: "Pose") -> "Pose":
        return Pose(self.rotation @ child.rotation, self.position + self.rotation @ child.position)

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.position)


IDENTITY = Pose(np.eye(3), np.zeros(3))


def rotation_of(roll: float, pitch: float, yaw: float) -> np.ndarray:
    """[3, 3], from radians about the fixed axes x, y and z in turn. SciPy's is slow."""
    cr, cp, cy = map(math.cos, (roll, pitch, yaw))
    sr, sp, sy = map(math.sin, (roll, pitch, yaw))
    return np.array([
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ])  # fmt: skip


def levelling(up: np.ndarray) -> np.ndarray:
    """[3, 3]: the roll and pitch, without yaw, of a frame in which the unit vector `up` is up."""
    x, y, z = up
    return rotation_of(math.atan2(y, z), math.atan2(-x, math.hypot(y, z)), 0)


def heading_of(rotation: np.ndarray) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


def angle_between(first: np.ndarray, second: np.ndarray) -> float:
    """In radians, of two unit vectors."""
    return math.acos(min(max(float(first @ second), -1), 1))


def is_usable(quaternion: Quaternion, position: Vector) -> bool:
    return 0.9 < math.hypot(*quaternion) < 1.1 and math.hypot(*position) < 1e12


class PoseHistory(Timeline):
    """The recent poses of the frame `child` in the frame `parent`."""

    parent = ""
    child = ""

    def add(self, time_s: float, quaternion: Quaternion, position: Vector = (0, 0, 0)) -> None:
        if is_usable(quaternion, position):
            self.append(time_s, (*quaternion, *position))

    def at(self, time_s: float) -> Pose | None:
        """None unless samples lie close by."""
        bracket = self.bracket(time_s)
        if bracket is None:
            return None
        first = np.array(bracket.first, float)
        second = np.array(bracket.second, float)
        if first[:4] @ second[:4] < 0:
            second[:4] *= -1  # the same rotation, the short way round
        values = first + (second - first) * bracket.share
        return Pose.of(values[:4], values[4:])

    def position_at(self, time_s: float) -> np.ndarray | None:
        bracket = self.bracket(time_s)
        if bracket is None:
            return None
        first = np.array(bracket.first[4:], float)
        return first + (bracket.second[4:] - first) * bracket.share

    def velocity_at(self, time_s: float) -> np.ndarray | None:
        """[3] in m/s. From the positions, as sources disagree on the frame of their twist."""
        now = self.position_at(time_s)
        before = self.position_at(time_s - VELOCITY_SPAN_S)
        if now is None or before is None:
            return None
        return (now - before) / VELOCITY_SPAN_S
