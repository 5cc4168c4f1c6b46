"""Publishes what a boat would: its clock, calibration, mounts, attitude and odometry."""

from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header

from pansr_core.messages.basics import image_message
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.messages import SENSOR_TYPES, mounts_message, sensor_messages
from pansr_ros.harness.node_harness import CAMERA_FRAME, NodeHarness
from pansr_ros.message_factory import make, message_class

_EPOCH_S = 1000  # a stamp of zero is a fault
_CLOCK = "rosgraph_msgs/Clock"


class SimulatedBoat:
    """For a node that has use_sim_time set."""

    def __init__(self, harness: NodeHarness) -> None:
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.publishers = {
            topic: harness.node.create_publisher(message_class(kind), topic, latched)
            for topic, kind in {"/clock": _CLOCK, **SENSOR_TYPES}.items()
        }
        self.publishers["/tf_static"].publish(mounts_message(make, CAMERA_FRAME))
        harness.start_camera()
        publishers = self.publishers.values()
        harness.wait_for(lambda: all(p.get_subscription_count() for p in publishers), "the node")

    def picture(self, time_s: float, rgb: np.ndarray, boat: Boat | None = None) -> Any:
        """Moves the clock on, publishes the sensors of `boat`, and returns the image to publish."""
        header = Header(stamp=Time(seconds=_EPOCH_S + time_s).to_msg(), frame_id=CAMERA_FRAME)
        messages = sensor_messages(make, header, boat, rgb.shape[:2]) if boat else {}
        for topic, message in {"/clock": make(_CLOCK, clock=header.stamp), **messages}.items():
            self.publishers[topic].publish(message)
        return image_message(make, header, rgb)
