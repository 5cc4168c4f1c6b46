"""Where the camera and the other sensors are on the boat."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.faults import NotSetUpError
from pansr_core.navigation.geometry.frames import FrameTree, Route
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY, Pose, rotation_of
from pansr_core.navigation.geometry.settings import GeometrySettings

_BODY_TO_OPTICAL_FRAME = Pose(OPTICAL_TO_BODY, np.zeros(3))
_LEAST_UPRIGHT_Z = 0.5  # the vertical part of the z axis of a body frame pitched by 60°
_LEAST_INVERTED_Z = 0.87  # an optical frame may look down by 60°
_MOST_BODY_Y = 0.35  # the vertical part of the y axis of a body frame rolled by 20°


class CameraMount(NamedTuple):
    pose: Pose  # of the optical frame in the base frame
    base_frame: str  # as /tf spells it
    named_pose: Pose  # of the frame that the images name, as /tf has it


def find_camera_mount(
    frames: FrameTree, frame: str, time_s: float, settings: GeometrySettings
) -> CameraMount:
    """`frame` is the one that the images name: the camera's optical frame or its body frame."""
    if settings.mount == "parameters":
        rotation = rotation_of(*np.radians(settings.camera_rpy_deg)) @ OPTICAL_TO_BODY
        pose = _corrected(Pose(rotation, np.array(settings.camera_xyz_m)), settings)
        return CameraMount(pose, settings.base_frame, pose)
    route = _route(frames, frame, settings.base_frame, "camera")
    named = route.pose_at(time_s)
    optical = named
    children = [name for name in frames.children(route.frame) if "optical" in name]
    if len(children) == 1 and "optical" not in frame:
        optical = _route(frames, children[0], route.base, "camera").pose_at(time_s)
    if _is_body_frame(optical.rotation, "optical" in frame, route.has_moved):
        optical = optical.then(_BODY_TO_OPTICAL_FRAME)
    return CameraMount(_corrected(optical, settings), route.base, named)


def find_sensor_mount(frames: FrameTree, frame: str, base: str, time_s: float, sensor: str) -> Pose:
    """Of `frame` in `base`. A sensor that names no frame is taken to be aligned with the boat."""
    return _route(frames, frame, base, sensor).pose_at(time_s) if frame else IDENTITY


def _route(frames: FrameTree, frame: str, base: str, sensor: str) -> Route:
    route = frames.route(frame, base)
    if route is None:
        raise NotSetUpError(
            f"/tf_static does not connect the {sensor}'s frame '{frame}' to '{base}', nor does "
            "/tf: publish that, or set mount or base_frame"
        )
    return route


def _is_body_frame(rotation: np.ndarray, is_named_optical: bool, has_moved: bool) -> bool:
    """As an optical frame, a body frame would look at the sky or at the deck."""
    _, y_up, z_up = rotation[2]
    if abs(y_up) > _MOST_BODY_Y or (is_named_optical and has_moved):
        return False
    is_inverted = z_up < -_LEAST_INVERTED_Z and not is_named_optical
    return bool(z_up > _LEAST_UPRIGHT_Z or is_inverted)


def _corrected(optical: Pose, settings: GeometrySettings) -> Pose:
    correction = rotation_of(*np.radians(settings.camera_correction_rpy_deg))
    rotation = optical.rotation @ OPTICAL_TO_BODY.T @ correction @ OPTICAL_TO_BODY
    position = optical.position.astype(float)
    if settings.camera_height_m:
        position[2] = settings.water_z + settings.camera_height_m
    return Pose(rotation, position)
