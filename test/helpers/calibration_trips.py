"""Bags of a boat whose cameras' true mounts, clocks and masks are known."""

import zlib
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from voyages import exact_segmentation

from pansr_core.bags.writer import header, make, new_bag
from pansr_core.calibration.rays import rpy_of
from pansr_core.messages.basics import image_message, point, quaternion, transform_message
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, Pose, rotation_of
from pansr_core.simulation.boat import calibration_of
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Camera
from pansr_core.structures.classes import STATIC_OBSTACLE

START_NS = 1_700_000_000 * 10**9
BOW = ((0.28, 1), (0.45, 0.8), (0.55, 0.8), (0.72, 1))


def turn(rpy_deg):
    return rotation_of(*np.radians(rpy_deg))


class Eye(NamedTuple):
    """One camera."""

    name: str = "camera"
    rpy_deg: tuple = (2.0, 5.0, 0.0)
    xyz_m: tuple = (0.5, 0.0, 2.0)
    tf_rpy_deg: tuple | None = (0.0, 2.0, 0.0)  # None is no mount on /tf_static
    tf_height_m: float | None = None  # None is the true one
    offset_s: float = -0.08
    hulls: tuple = ()  # polygons of the own boat
    pan_deg: float = 0  # the amplitude of a gimbal's motion

    def mask(self, size):
        mask = np.zeros(size[::-1], np.uint8)
        for corners in self.hulls:
            cv2.fillPoly(mask, [np.int32(np.multiply(corners, size))], 1)
        return mask.view(bool)

    def gimbal(self, time_s):
        return turn((0, 0, self.pan_deg * np.sin(0.9 * time_s)))


class Trip(NamedTuple):
    eyes: tuple = (Eye(),)
    seconds: float = 12
    rate_hz: float = 5
    size: tuple = (320, 240)
    field_of_view_deg: float = 70
    speed_mps: float = 1.5
    rocking_deg: float = 2
    weaving_deg: float = 3
    imu: str = "orientation"  # or identity, six_axis, none
    imu_rpy_deg: tuple = (0.0, 0.0, 0.0)
    imu_noise_deg: float = 0.1
    has_odometry: bool = True
    pixel_noise: float = 2
    seed: int = 0

    def pose(self, time_s):
        phases = self.seed * np.array([1.3, 2.9, 0.7, 4.1, 2.3])
        waves = np.sin(np.array([1.7, 2.9, 1.1, 2.3, 0.5]) * time_s + phases)
        roll = self.rocking_deg * (0.8 * waves[0] + 0.3 * waves[1])
        pitch = self.rocking_deg * (0.7 * waves[2] + 0.3 * waves[3])
        position = np.array([self.speed_mps * time_s, 0, 0])
        return Pose(turn((roll, pitch, self.weaving_deg * waves[4])), position)

    def camera(self, eye, time_s):
        mount = Pose(eye.gimbal(time_s) @ turn(eye.rpy_deg), np.array(eye.xyz_m))
        pose = self.pose(time_s).then(mount)
        field_of_view_rad = np.radians(self.field_of_view_deg)
        return Camera(*self.size, field_of_view_rad, tuple(pose.position), *rpy_of(pose.rotation))


def simulated(scene):
    """Gives a camera's picture and its exact segmentation."""

    def look(camera, time_s):
        rgb, labels = render(scene, camera, time_s)
        return rgb, exact_segmentation(labels)

    return look


def warped(rgb, photographer, segmentation=None):
    """The same for a picture that the Camera `photographer` took: all in it is infinitely far."""

    def look(camera, time_s):
        to_source = np.linalg.inv(photographer.pixel_to_ray) @ camera.pixel_to_ray

        def warp(picture, method):
            flags = method | cv2.WARP_INVERSE_MAP
            size = (camera.width, camera.height)
            return cv2.warpPerspective(picture, to_source, size, None, flags, cv2.BORDER_REPLICATE)

        if segmentation is None:
            return warp(rgb, cv2.INTER_LINEAR), None
        labels = warp(segmentation.panoptic, cv2.INTER_NEAREST)
        return warp(rgb, cv2.INTER_LINEAR), replace(segmentation, panoptic=labels)

    return look


class ExactModel:
    """Stands in for a model on the frames of one bag, where their labels are known."""

    short_side = 2160

    def __init__(self):
        self.answers = {}

    def __call__(self, rgb):
        return self.answers[zlib.crc32(np.ascontiguousarray(rgb))]


def write_trip(path, trip, look):
    random = np.random.default_rng(trip.seed)
    model = ExactModel()
    messages = [(0, "/tf_static", _static_mounts(trip))]
    for time_s in np.arange(0, trip.seconds + 1, 0.02):
        messages += _sensor_messages(trip, time_s, random)
    for eye in trip.eyes:
        messages.append((0, f"/{eye.name}/camera_info", _camera_info(trip, eye)))
        hull = eye.mask(trip.size)
        for time_s in np.arange(0.507, trip.seconds + 0.5, 1 / trip.rate_hz):
            rgb, segmentation = look(trip.camera(eye, time_s), time_s)
            rgb[hull] = (200, 195, 185)
            noise = random.standard_normal(rgb.shape, np.float32) * trip.pixel_noise
            rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
            if segmentation:
                segmentation.panoptic[hull] = STATIC_OBSTACLE.id
                model.answers[zlib.crc32(rgb)] = segmentation
            image = image_message(make, _header(time_s - eye.offset_s, f"{eye.name}_optical"), rgb)
            messages.append((time_s + 0.03, f"/{eye.name}/image_raw", image))
    with new_bag(path) as writer:
        for time_s, topic, message in sorted(messages, key=lambda entry: entry[0]):
            writer.write(topic, START_NS + round(time_s * 1e9), message)
    return model


def _header(time_s, frame):
    return header(START_NS + round(time_s * 1e9), frame)


def _links(time_s, *links):
    transforms = [
        transform_message(make, _header(time_s, parent), child, Pose(rotation, np.array(xyz_m)))
        for parent, child, rotation, xyz_m in links
    ]
    return make("tf2_msgs/TFMessage", transforms=transforms)


def _static_mounts(trip):
    links = []
    for eye in (eye for eye in trip.eyes if eye.tf_rpy_deg is not None):
        optical = turn(eye.tf_rpy_deg) @ OPTICAL_TO_BODY
        links.append((f"{eye.name}_foot", f"{eye.name}_optical", optical, (0, 0, 0)))
        if not eye.pan_deg:
            xyz_m = (*eye.xyz_m[:2], eye.tf_height_m or eye.xyz_m[2])
            links.append(("base_link", f"{eye.name}_foot", np.eye(3), xyz_m))
    if links:
        links.append(("base_link", "imu", turn(trip.imu_rpy_deg), (0, 0, 0)))
    return _links(0, *links)


def _camera_info(trip, eye):
    calibration = calibration_of(trip.camera(eye, 0))
    matrices = {name: np.array(getattr(calibration, name), float) for name in "krp"}
    width, height = trip.size
    head = _header(0, f"{eye.name}_optical")
    return make("sensor_msgs/CameraInfo", header=head, width=width, height=height, **matrices)


def _sensor_messages(trip, time_s, random):
    pose = trip.pose(time_s)
    messages = []
    if trip.imu != "none":
        messages.append((time_s, "/imu/data", _imu(trip, time_s, random)))
    if trip.has_odometry and round(time_s * 50) % 5 == 0:
        # The odometry's axes are not the IMU's.
        in_odom = Pose(turn((0, 0, 40)), np.array([100.0, -30, 0])).then(pose)
        position = in_odom.position + random.normal(0, 0.03, 3)
        place = make(
            "geometry_msgs/Pose",
            position=point(make, position),
            orientation=quaternion(make, in_odom.rotation),
        )
        odometry = make(
            "nav_msgs/Odometry",
            header=_header(time_s, "odom"),
            child_frame_id="base_link",
            pose=make("geometry_msgs/PoseWithCovariance", pose=place),
        )
        messages.append((time_s, "/odom", odometry))
    for eye in (eye for eye in trip.eyes if eye.pan_deg):
        link = ("base_link", f"{eye.name}_foot", eye.gimbal(time_s), eye.xyz_m)
        messages.append((time_s, "/tf", _links(time_s, link)))
    return messages


def _imu(trip, time_s, random):
    def rotation(at_s):
        return trip.pose(at_s).rotation @ turn(trip.imu_rpy_deg)

    fields = {"header": _header(time_s, "imu")}
    if trip.imu == "orientation":
        noise = turn(random.normal(0, trip.imu_noise_deg, 3))
        fields["orientation"] = quaternion(make, noise @ rotation(time_s))
    if trip.imu == "six_axis":
        rate = rpy_of(rotation(time_s - 0.005).T @ rotation(time_s + 0.005)) / 0.01
        force = 9.81 * rotation(time_s)[2] + random.normal(0, 0.05, 3)
        fields["angular_velocity"] = point(make, rate, "Vector3")
        fields["linear_acceleration"] = point(make, force, "Vector3")
    return make("sensor_msgs/Imu", **fields)
