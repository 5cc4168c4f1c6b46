"""Stops the boat by a lock of twist_mux."""

from rclpy.node import Node
from std_msgs.msg import Bool


class TwistMuxLock:
    """It never falls silent, so a lock with a timeout also catches the watchdog's own death."""

    def __init__(self, node: Node) -> None:
        self.is_engaged = False
        self._is_locked = True
        self._publisher = node.create_publisher(Bool, "~/lock", 1)

    def update(self, is_blind: bool, has_seen: bool) -> None:
        # The wait for the first healthy frame ends by itself.
        self.is_engaged |= is_blind and has_seen
        self._is_locked = self.is_engaged or not has_seen
        self._publisher.publish(Bool(data=self._is_locked))

    def describe(self) -> str:
        return "cmd_vel is locked" if self._is_locked else ""

    def release(self) -> str:
        self.is_engaged = False
        return "cmd_vel is unlocked"
