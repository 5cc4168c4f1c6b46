"""Keeps each obstacle's identity from frame to frame and camera to camera, and its velocity."""

import math
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.ranging.measurements import Measurements, Positions
from pansr_core.navigation.tracking.camera_frame import UNKNOWN_TURN_RAD_PER_S, CameraFrame
from pansr_core.navigation.tracking.fusion import Fusion
from pansr_core.navigation.tracking.own_motion import OwnMotion, rotation_by
from pansr_core.navigation.tracking.sweep import ACCELERATION

_LEAST_VELOCITY_TIME_S = 0.5
_MOST_TURN_DOUBT_RAD = 0.3  # beyond these, places start afresh
_MOST_SPEED_DOUBT_MPS = 1.2


class Tracks(NamedTuple):
    """One entry for each obstacle of the frame; NaN where not known."""

    ids: np.ndarray
    xy_m: np.ndarray  # in the odometry's frame, or else in the level frame
    velocities_mps: np.ndarray
    velocity_covariances: np.ndarray
    closest_distances_m: np.ndarray
    closest_times_s: np.ndarray  # 0 for one that is moving away


class Tracker:
    """All cameras of a boat share one, and call it from one thread."""

    def __init__(self, memory_s: float) -> None:
        self.memory_s = memory_s
        self._fusion = Fusion(memory_s)
        self._motion = OwnMotion()
        self._last_frames: dict[str, CameraFrame] = {}  # by camera
        self._last_with_geometry: dict[str, CameraFrame] = {}

    def update(
        self,
        time_s: float,
        classes: np.ndarray,
        measurements: Measurements,
        positions: Positions,
        view: CameraPose,
        ego: EgoState,
        camera: str = "",
    ) -> Tracks:
        """`measurements` and `positions` are in this camera's level frame, which `ego` places.

        Different cameras' frames may come out of order. If one camera's own time goes back, the
        tracks that it sees are dropped.
        """
        last = self._last_frames.get(camera)
        if last and time_s < last.pose.time_s:
            self._fusion.forget(camera)
            self._last_with_geometry.pop(camera, None)
            last = None

        heading_age_s = abs(time_s - self._motion.heading_s)
        velocity_age_s = abs(time_s - self._motion.velocity_s)
        frame = CameraFrame(camera, view, self._motion.update(time_s, ego, view.below_camera_m))
        if last:
            self._carry_directions(last, frame)
        self._last_frames[camera] = frame
        if frame.has_geometry:
            earlier = self._last_with_geometry.get(camera, frame)
            self._carry_places(earlier, frame, heading_age_s, velocity_age_s)
            self._last_with_geometry[camera] = frame

        self._fusion.memory_s = self.memory_s
        sensor = frame.sensor()
        rows = self._fusion.update(sensor, frame.detections(classes, measurements, positions))
        return self._report(rows, frame, sensor.position_m, ego)

    def _carry_directions(self, last: CameraFrame, frame: CameraFrame) -> None:
        """Keeps one camera's directions right when what is known of its pose changes."""
        directions = self._fusion.directions[frame.name]
        pose = frame.pose
        if frame.has_geometry != last.has_geometry:
            rows = np.flatnonzero(directions.is_followed)
            moved = frame.at_same_pixels(directions.expected(), last)
            directions.sensor = frame.sensor()._replace(time_s=last.pose.time_s)
            directions.start(rows, moved.take(rows))
            directions.spans_rad *= frame.view.pixel_rad / last.view.pixel_rad
        elif pose.anchor is not last.pose.anchor:
            doubt_rad = UNKNOWN_TURN_RAD_PER_S * (pose.time_s - last.pose.time_s) / 2
            if last.pose.anchor:
                directions.turn(0, math.hypot(doubt_rad, pose.miss_rad), 0)
            else:
                # They were followed with a guessed heading, and have taken up its error.
                guessed_rad = last.pose.carried_to(pose.time_s).heading_rad
                directions.turn(pose.heading_rad - guessed_rad, doubt_rad, UNKNOWN_TURN_RAD_PER_S)

    def _carry_places(
        self, last: CameraFrame, frame: CameraFrame, heading_age_s: float, velocity_age_s: float
    ) -> None:
        """Allows for what dead reckoning got wrong, when the source of the own pose changes."""
        pose = frame.pose
        if pose.anchor is last.pose.anchor:
            return
        seconds = pose.time_s - last.pose.time_s
        turn_rad = math.hypot(pose.miss_rad, UNKNOWN_TURN_RAD_PER_S * seconds / 4)
        if not last.pose.anchor:
            turn_rad = math.hypot(turn_rad, UNKNOWN_TURN_RAD_PER_S * heading_age_s)
        speed_mps = 0.0
        if pose.has_odometry or last.pose.has_odometry:
            speed_mps = ACCELERATION * velocity_age_s

        places = self._fusion.places
        if turn_rad > _MOST_TURN_DOUBT_RAD or speed_mps > _MOST_SPEED_DOUBT_MPS:
            places.clear(places.is_placed)
        else:
            shift_m = math.hypot(pose.miss_m, speed_mps * seconds)
            places.loosen(pose.position_m, 2 * shift_m, turn_rad, speed_mps)

    def _report(
        self, rows: np.ndarray, frame: CameraFrame, camera_m: np.ndarray, ego: EgoState
    ) -> Tracks:
        pose = frame.pose
        places = self._fusion.places
        states, covariances = places.at(pose.time_s)
        states = states[rows]
        covariances = covariances[rows, 2:, 2:]
        if not frame.has_geometry:
            states[:] = np.nan
        ages_s = places.times_s[rows] - places.started_s[rows]
        states[ages_s < _LEAST_VELOCITY_TIME_S - 1e-6, 2:] = np.nan
        covariances[np.isnan(states[:, 2])] = np.nan

        offsets_m = states[:, :2] - camera_m
        closing_mps = states[:, 2:] - pose.velocity_mps
        if ego.frame and not self._motion.knows_velocity(pose.time_s):
            closing_mps[:] = np.nan
        distances_m, times_s = _closest_approach(offsets_m, closing_mps)

        if ego.frame:
            axes = rotation_by(pose.heading_rad - (ego.heading_rad or 0))
            xy_m = ego.position_m + offsets_m @ axes
            velocities_mps = states[:, 2:] @ axes
        else:
            axes = rotation_by(pose.heading_rad)
            xy_m = offsets_m @ axes
            velocities_mps = closing_mps @ axes
        ids = self._fusion.identities.ids[rows].astype(int)
        return Tracks(ids, xy_m, velocities_mps, axes.T @ covariances @ axes, distances_m, times_s)


def _closest_approach(
    offsets_m: np.ndarray, closing_mps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Its distances and times [N], from relative positions and velocities [N, 2]."""
    squared_speeds = np.maximum((closing_mps**2).sum(1), 1e-6)
    times_s = np.maximum(-(offsets_m * closing_mps).sum(1) / squared_speeds, 0)
    distances_m = np.linalg.norm(offsets_m + closing_mps * times_s[:, None], axis=1)
    return distances_m, times_s
