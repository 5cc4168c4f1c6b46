"""Rigid transforms, fixed ones by frame name and moving ones by time."""

import bisect
import math
import threading
from collections import deque
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])

_MOST_SAMPLES = 20_000
_LONGEST_GAP_S = 0.3  # between two samples that are interpolated
_LONGEST_REACH_S = 0.11  # beyond the first or the last one
_VELOCITY_SPAN_S = 0.5


class Pose(NamedTuple):
    """Takes points from a child frame into its parent."""

    rotation: np.ndarray  # [3, 3]
    position: np.ndarray  # [3]

    def then(self, child: "Pose") -> "Pose":
        return Pose(self.rotation @ child.rotation, self.position + self.rotation @ child.position)

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.position)


IDENTITY = Pose(np.eye(3), np.zeros(3))


def rotation_of(roll: float, pitch: float, yaw: float) -> np.ndarray:
    """About the fixed axes x, y and z in turn. Written out, as SciPy's is slow."""
    (cr, cp, cy), (sr, sp, sy) = (map(f, (roll, pitch, yaw)) for f in (math.cos, math.sin))
    return np.array([
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ])  # fmt: skip


def heading_of(rotation: np.ndarray) -> float:
    return float(np.arctan2(rotation[1, 0], rotation[0, 0]))


def is_usable(quaternion: tuple[float, ...], position: tuple[float, ...]) -> bool:
    return 0.8 < sum(v * v for v in quaternion) < 1.2 and all(abs(v) < 1e12 for v in position)


class StaticFrames:
    """The tree of /tf_static."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Pose]] = {}

    def add(
        self, parent: str, child: str, quaternion: tuple[float, ...], position: tuple[float, ...]
    ) -> None:
        if is_usable(quaternion, position):
            pose = Pose(Rotation.from_quat(quaternion).as_matrix(), np.array(position))
            self._links[child.lstrip("/")] = parent.lstrip("/"), pose

    def pose(self, frame: str, base: str) -> Pose | None:
        """Of `frame` in `base`, if they are connected."""
        ours = self._ancestors(frame)
        theirs = self._ancestors(base)
        common = next((name for name in ours if name in theirs), None)
        return None if common is None else theirs[common].inverse().then(ours[common])

    def _ancestors(self, frame: str) -> dict[str, Pose]:
        frame = frame.lstrip("/")
        poses = {frame: IDENTITY}
        while frame in self._links and self._links[frame][0] not in poses:
            parent, pose = self._links[frame]
            poses[parent] = pose.then(poses[frame])
            frame = parent
        return poses


class PoseHistory:
    """The recent poses of one moving frame. One thread may add while another reads."""

    def __init__(self) -> None:
        self.parent = self.child = ""
        self._samples: deque[tuple[float, tuple[float, ...], tuple[float, ...]]] = deque(
            maxlen=_MOST_SAMPLES
        )
        self._lock = threading.Lock()

    @property
    def newest_s(self) -> float | None:
        with self._lock:
            return self._samples[-1][0] if self._samples else None

    def add(
        self, time_s: float, quaternion: tuple[float, ...], position: tuple[float, ...] = (0, 0, 0)
    ) -> None:
        if not is_usable(quaternion, position):
            return
        with self._lock:
            if self._samples and time_s <= self._samples[-1][0]:
                if time_s > self._samples[-1][0] - _LONGEST_GAP_S:
                    return  # merely out of order
                self._samples.clear()  # a bag has looped, or a simulator was reset
            self._samples.append((time_s, quaternion, position))

    def at(self, time_s: float) -> Pose | None:
        """None unless samples lie close by."""
        with self._lock:
            if not self._samples:
                return None
            later = min(
                max(bisect.bisect(self._samples, time_s, key=itemgetter(0)), 1),
                len(self._samples) - 1,
            )
            pair = self._samples[max(later - 1, 0)], self._samples[later]
        nearest = min(pair, key=lambda sample: abs(sample[0] - time_s))
        gap_s = pair[1][0] - pair[0][0]
        reach_s = abs(nearest[0] - time_s)
        is_between = pair[0][0] <= time_s <= pair[1][0] and 0 < gap_s <= _LONGEST_GAP_S
        if not is_between and reach_s > _LONGEST_REACH_S:
            return None
        if not is_between and not reach_s / 4 < gap_s <= _LONGEST_GAP_S:
            # no trustworthy rate to extrapolate with
            pair = (nearest, nearest)
            gap_s = 1
        share = (time_s - pair[0][0]) / gap_s
        (first, second), (start, end) = (
            np.array([s[field] for s in pair], float) for field in (1, 2)
        )
        second *= np.sign(first @ second) or 1
        rotation = Rotation.from_quat(first + (second - first) * share).as_matrix()
        return Pose(rotation, start + (end - start) * share)

    def velocity_at(self, time_s: float) -> np.ndarray | None:
        """From the positions, as sources disagree on the frame of their twist."""
        now = self.at(time_s)
        before = self.at(time_s - _VELOCITY_SPAN_S)
        return (now.position - before.position) / _VELOCITY_SPAN_S if now and before else None
