"""Publishes what a boat would: its clock, calibration, mounts, attitude, odometry and pictures."""

from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header

from pansr_core.messages.basics import image_message, in_frame, point, quaternion, transform_message
from pansr_core.navigation.poses import Pose, rotation_of
from pansr_core.simulation.boat import CAMERA_MOUNT, Boat, calibration_of
from pansr_ros.message_factory import make, message_class
from pansr_ros.rig import CAMERA_FRAME, Rig

_EPOCH_S = 1000  # a stamp of zero is a fault
_IMU_MOUNT = Pose(rotation_of(np.pi, 0, np.pi / 2), np.zeros(3))  # as awkward as real ones
_TOPICS = {
    "/clock": "rosgraph_msgs/Clock",
    "/tf_static": "tf2_msgs/TFMessage",
    "/camera/camera_info": "sensor_msgs/CameraInfo",
    "/imu": "sensor_msgs/Imu",
    "/odom": "nav_msgs/Odometry",
}


class SimulatedBoat:
    """For a node that has use_sim_time set."""

    def __init__(self, rig: Rig) -> None:
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publishers = {
            topic: rig.node.create_publisher(message_class(kind), topic, latched)
            for topic, kind in _TOPICS.items()
        }
        rig.start_camera()
        rig.wait_for(
            lambda: all(p.get_subscription_count() for p in self._publishers.values()),
            "the sensors' readers",
        )
        base = Header(frame_id="base_link")
        mounts = {CAMERA_FRAME: CAMERA_MOUNT, "imu": _IMU_MOUNT}
        links = [transform_message(make, base, name, pose) for name, pose in mounts.items()]
        self._publish("/tf_static", transforms=links)

    def picture(self, time_s: float, rgb: np.ndarray, boat: Boat | None = None) -> Any:
        """Moves the clock on, publishes the sensors of `boat`, and returns the image to publish."""
        header = Header(stamp=Time(seconds=_EPOCH_S + time_s).to_msg(), frame_id=CAMERA_FRAME)
        self._publish("/clock", clock=header.stamp)
        if boat is not None:
            height, width, _ = rgb.shape
            calibration, pose = calibration_of(boat.camera(width, height)), boat.pose
            matrices = {name: np.array(getattr(calibration, name), float) for name in "krp"}
            self._publish(
                "/camera/camera_info", header=header, width=width, height=height, **matrices
            )
            orientation = quaternion(make, pose.then(_IMU_MOUNT).rotation)
            self._publish("/imu", header=in_frame(make, header, "imu"), orientation=orientation)
            place = make(
                "geometry_msgs/Pose",
                position=point(make, pose.position),
                orientation=quaternion(make, pose.rotation),
            )
            estimate = make("geometry_msgs/PoseWithCovariance", pose=place)
            self._publish(
                "/odom",
                header=in_frame(make, header, "odom"),
                child_frame_id="base_link",
                pose=estimate,
            )
        return image_message(make, header, rgb)

    def _publish(self, topic: str, **fields: Any) -> None:
        self._publishers[topic].publish(make(_TOPICS[topic], **fields))
