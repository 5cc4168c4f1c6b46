"""The installed node in its own process, with a camera and a listener, all on loopback.

The demo, the node's benchmark and the tests drive the node through this.
"""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from ament_index_python import get_package_prefix, get_package_share_directory
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from pansr_core.errors import PansrError
from pansr_core.messages.basics import image_message
from pansr_core.pipeline.topics import TOPIC_TYPES, topic_name
from pansr_ros.message_factory import make, message_class
from pansr_ros.outputs import qos_of

CAMERA_FRAME = "camera_optical"
CAMERA_TOPIC = "/camera/image_raw"
_EVERY_FRAME = ("obstacles", "detections", "panoptic", "semantic", "overlay")


def stay_on_loopback() -> None:
    """For this process and its children: no network, and a domain of their own."""
    profile = str(Path(get_package_share_directory("pansr_ros"), "config", "fastdds_loopback.xml"))
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    os.environ.update(
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        ROS_DOMAIN_ID=str(30 + os.getpid() % 70),
        FASTRTPS_DEFAULT_PROFILES_FILE=profile,
        FASTDDS_DEFAULT_PROFILES_FILE=profile,
    )


def node_command(parameters: dict[str, object], script: Path | None = None) -> list[str]:
    script = script or Path(get_package_prefix("pansr_ros"), "lib", "pansr_ros", "pansr_node")
    settings = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    return [sys.executable, str(script), "--ros-args", "-r", f"image:={CAMERA_TOPIC}", *settings]


class NodeHarness:
    def __init__(self, process: subprocess.Popen[bytes], topics: Sequence[str]) -> None:
        self.process = process
        self.may_have_stopped = False  # otherwise its end is an error
        self.node = rclpy.create_node("harness")
        self.received: dict[str, list[Any]] = defaultdict(list)
        self.camera: Any = None
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._streams = [name for name in topics if name in _EVERY_FRAME]
        self._subscriptions = [self._listen(name) for name in topics]
        self.node.create_subscription(
            DiagnosticArray, "/diagnostics", self._keeper("diagnostics"), 10
        )

    def _keeper(self, name: str) -> Callable[[Any], None]:
        return lambda message: self.received[name].append(message)

    def _listen(self, name: str) -> Any:
        """`name` may be a named camera's, such as bow/scan."""
        plain = name if name in TOPIC_TYPES else name.partition("/")[2]
        kind = message_class(TOPIC_TYPES[plain])
        topic = topic_name("", name)
        return self.node.create_subscription(kind, topic, self._keeper(name), qos_of(plain))

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > end, "time to pass", seconds + 60)

    def wait_for(self, condition: Callable[[], Any], what: str, timeout_s: float = 120) -> Any:
        """Handles messages until `condition` gives something true, and returns that."""
        deadline = time.monotonic() + timeout_s
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise PansrError(f"waited {timeout_s:g} s in vain for {what}")
            self.handle_one(0.02)
        return result

    def handle_one(self, timeout_s: float) -> None:
        if self.process.poll() is not None and not self.may_have_stopped:
            raise PansrError(f"the node stopped with status {self.process.returncode}")
        self._executor.spin_once(timeout_sec=timeout_s)

    def call(self, kind: Any, name: str, **fields: Any) -> Any:
        """One of the node's services."""
        client: Any = self.node.create_client(kind, f"/pansr/{name}")
        self.wait_for(client.service_is_ready, name)
        future = client.call_async(kind.Request(**fields))
        self.wait_for(future.done, name)
        self.node.destroy_client(client)
        return future.result()

    def change_state(self, name: str) -> bool:
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition).success

    def start_camera(self, reliable: bool = True, kind: Any = Image, suffix: str = "") -> None:
        """Replaces the camera, and waits until the node has adapted to it."""
        self.stop_camera()
        self.camera = self.add_camera(CAMERA_TOPIC + suffix, reliable, kind)

    def add_camera(self, topic: str, reliable: bool = True, kind: Any = Image) -> Any:
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        camera = self.node.create_publisher(
            kind, topic, QoSProfile(depth=5, reliability=reliability)
        )

        def is_connected() -> bool:
            readers = self.node.get_subscriptions_info_by_topic(topic)
            return (
                [reader.qos_profile.reliability for reader in readers] == [reliability]
                and camera.get_subscription_count() == 1
                and all(self.node.count_publishers(s.topic_name) for s in self._subscriptions)
            )

        self.wait_for(is_connected, "the node to subscribe", timeout_s=1800)  # it may download
        self.spin(0.3)  # the node's side of each match may come a little later
        return camera

    def stop_camera(self) -> None:
        if self.camera is not None:
            self.node.destroy_publisher(self.camera)
            self.camera = None

    def header(self) -> Header:
        return Header(stamp=self.node.get_clock().now().to_msg(), frame_id=CAMERA_FRAME)

    def image(self, rgb: np.ndarray) -> Image:
        return image_message(make, self.header(), rgb)

    def process_frame(self, message: Any, also: Sequence[str] = ()) -> dict[str, Any]:
        """Publishes one frame, and returns what every frame gives, and `also` those topics."""
        topics = [*self._streams, *also]
        for name in topics:
            self.received[name].clear()
        self.camera.publish(message)

        def results() -> dict[str, Any] | None:
            found = {
                name: result
                for name in topics
                for result in self.received[name]
                if not hasattr(result, "header") or result.header.stamp == message.header.stamp
            }
            return found if len(found) == len(topics) else None

        return self.wait_for(results, "the frame's results")

    def memory_mb(self) -> float:
        """The node's own resident memory, without files and DDS's shared memory."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1000

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()


def running_node(
    parameters: dict[str, object],
    topics: Sequence[str] = (*_EVERY_FRAME, "label_info"),
) -> AbstractContextManager[NodeHarness]:
    """Starts the node with `parameters`, and listens to its `topics`."""
    return running(node_command(parameters), topics)


@contextmanager
def running(command: list[str], topics: Sequence[str]) -> Iterator[NodeHarness]:
    if not rclpy.ok():
        stay_on_loopback()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    with subprocess.Popen(command) as process:
        try:
            harness = NodeHarness(process, topics)
            try:
                yield harness
            finally:
                harness.close()
        finally:
            process.send_signal(signal.SIGINT)  # ros2 launch passes only this on
