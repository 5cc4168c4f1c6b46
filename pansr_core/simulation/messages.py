"""What the simulated boat's sensors say."""

from typing import Any

import numpy as np

from pansr_core.messages.basics import Make, in_frame, point, quaternion, transform_message
from pansr_core.navigation.geometry.poses import Pose, rotation_of
from pansr_core.simulation.boat import CAMERA_MOUNT, Boat, calibration_of

SENSOR_TYPES = {
    "/tf_static": "tf2_msgs/TFMessage",
    "/camera/camera_info": "sensor_msgs/CameraInfo",
    "/imu": "sensor_msgs/Imu",
    "/odom": "nav_msgs/Odometry",
}
_IMU_MOUNT = Pose(rotation_of(np.pi, 0, np.pi / 2), np.zeros(3))  # as awkward as real ones


def mounts_message(make: Make, camera_frame: str) -> Any:
    base = make("std_msgs/Header", frame_id="base_link")
    mounts = {camera_frame: CAMERA_MOUNT, "imu": _IMU_MOUNT}
    links = [transform_message(make, base, name, pose) for name, pose in mounts.items()]
    return make(SENSOR_TYPES["/tf_static"], transforms=links)


def sensor_messages(make: Make, header: Any, boat: Boat, size: tuple[int, ...]) -> dict[str, Any]:
    """By topic, for a picture of `size` with this header."""
    height, width = size
    to_imu = _IMU_MOUNT.rotation.T
    pose = boat.pose
    calibration = calibration_of(boat.camera(width, height))
    matrices = {name: np.array(getattr(calibration, name), float) for name in "krp"}
    place = make(
        "geometry_msgs/Pose",
        position=point(make, pose.position),
        orientation=quaternion(make, pose.rotation),
    )
    fields = {
        "/camera/camera_info": {"header": header, "width": width, "height": height, **matrices},
        "/imu": {
            "header": in_frame(make, header, "imu"),
            "orientation": quaternion(make, pose.then(_IMU_MOUNT).rotation),
            "angular_velocity": point(make, to_imu @ boat.angular_velocity, "Vector3"),
            "linear_acceleration": point(make, to_imu @ boat.specific_force_mps2, "Vector3"),
        },
        "/odom": {
            "header": in_frame(make, header, "odom"),
            "child_frame_id": "base_link",
            "pose": make("geometry_msgs/PoseWithCovariance", pose=place),
        },
    }
    return {topic: make(SENSOR_TYPES[topic], **values) for topic, values in fields.items()}
