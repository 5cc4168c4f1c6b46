"""Feeds a tracker with round obstacles, without drawing them. Places are x + iy."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import ON_BOARD, EgoState
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY, Pose, rotation_of
from pansr_core.navigation.ranging.measurements import Measurements, locate

STAND_IN = CameraPose("fixed", OPTICAL_TO_BODY, 2, IDENTITY, 1 / 672, np.radians(1.5), 0)


class Own(NamedTuple):
    time_s: float
    place: complex = 0j
    heading_rad: float = 0.0
    velocity: complex = 0j
    rocking_rad: float = 0.0


class Eye(NamedTuple):
    name: str = ""
    mount: complex = 0j
    yaw_rad: float = 0.0
    height_m: float = 2.0
    focal_px: float = 800
    half_view_rad: float = 0.7
    tilt_error_rad: float = 0.0


def as_xy(places):
    return np.stack([np.real(places), np.imag(places)], -1)


def as_places(xy):
    return xy[..., 0] + 1j * xy[..., 1]


def odometry(own, frame="odom", turn_rad=0.0, shift=0j, epoch=0):
    """The base's pose in a frame that is turned and shifted against the world."""
    turn = np.exp(1j * turn_rad)
    place = as_xy(own.place * turn + shift)
    return EgoState(frame, own.heading_rad + turn_rad, place, as_xy(own.velocity * turn), epoch)


def imu(own):
    return ON_BOARD._replace(heading_rad=own.heading_rad + 2)


def observe(own, places, eye, ego, lidar=False, width_m=0.8):
    """The indices of the places in view, and `Tracker.update`'s arguments for them.

    `ego` is the base's, or None for a frame without geometry.
    """
    roll, pitch = own.rocking_rad * np.sin(np.array([1.7, 1.1]) * own.time_s)
    tilt = rotation_of(roll, pitch, 0)
    x, y, height_m = tilt @ (*as_xy(eye.mount), eye.height_m)
    view = CameraPose(
        "imu",
        tilt @ rotation_of(0, 0, eye.yaw_rad) @ OPTICAL_TO_BODY,
        height_m,
        Pose(tilt.T, tilt.T @ (x, y, 0)),
        1 / eye.focal_px,
        np.hypot(np.radians(0.5), 1 / eye.focal_px),
        28 * eye.height_m,
    )
    level = (np.asarray(places, complex) - own.place) / np.exp(1j * own.heading_rad)
    level -= as_places(view.below_camera_m)
    seen = np.flatnonzero(np.abs(np.angle(level / np.exp(1j * eye.yaw_rad))) < eye.half_view_rad)
    level = level[seen]

    bearings = np.angle(level)
    depressions = np.arctan2(view.height_m, abs(level)) - view.pixel_rad / 2 + eye.tilt_error_rad
    spans = width_m / abs(level)
    if ego is None:
        rays = np.column_stack([as_xy(level), np.full(len(seen), -view.height_m)])
        rays = rays @ view.camera_to_level
        zoom = eye.focal_px * STAND_IN.pixel_rad
        rays[:, :2] *= zoom
        view = STAND_IN
        bearings, depressions = view.angles(rays.T / np.linalg.norm(rays, axis=1))
        spans *= zoom
        ego = ON_BOARD

    never = np.zeros(len(seen), bool)
    measurements = Measurements(bearings, spans, depressions, never, never)
    positions = locate(measurements, view)
    if lidar:
        covariances = np.tile(0.2**2 * np.eye(2), (len(seen), 1, 1))
        positions = positions._replace(
            ranges_m=abs(level), xy_m=as_xy(level), covariances=covariances
        )
    ego = ego._replace(position_m=ego.position_m + ego.rotation @ view.below_camera_m)
    return seen, (own.time_s, np.ones(len(seen), int), measurements, positions, view, ego, eye.name)


class Log:
    """Which ids each obstacle has had."""

    def __init__(self, tracker):
        self.tracker = tracker
        self._ids = {}

    def see(self, own, places, eye, ego, **options):
        seen, arguments = observe(own, places, eye, ego, **options)
        tracks = self.tracker.update(*arguments)
        assert len(set(tracks.ids)) == len(seen)
        for index, id in zip(seen, tracks.ids, strict=True):
            self._ids.setdefault(index, set()).add(int(id))
        return seen, tracks

    @property
    def ids(self):
        return [sorted(ids) for _, ids in sorted(self._ids.items())]
