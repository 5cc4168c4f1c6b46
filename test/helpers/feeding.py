"""The pipeline on a simulated boat, fed by hand and without ROS."""

from collections import defaultdict

from pansr_core.bags.writer import header, make
from pansr_core.messages.basics import image_message
from pansr_core.messages.camera_stream import CameraStream
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.pipeline import Pipeline
from pansr_core.replay.clock import BagClock
from pansr_core.replay.schedule import Schedule
from pansr_core.simulation.messages import mounts_message, sensor_messages

START_NS = 1_700_000_000 * 10**9


def parameters_of(**values):
    return NodeParameters.parse({"model": "lite"} | values, print)


def stamped(time_s):
    return header(START_NS + round(time_s * 1e9), "optical")


class Feeder:
    def __init__(self, predictor, **values):
        self.clock = BagClock(START_NS)
        self.outputs = defaultdict(list)  # by topic, each with its time
        self.pipeline = Pipeline(
            parameters_of(**values), predictor, {"": "/image"}, self.clock, make, self._keep
        )
        self.schedule = Schedule(self.pipeline, self.clock, self.pipeline.timers, False, id)
        self.pipeline.receive_sensor("/tf_static", None, mounts_message(make, "optical"))

    def _keep(self, output):
        self.outputs[output.topic].append((self.clock.steady_s(), output.build))

    def messages(self, topic, since_s=-1):
        return [build() for time_s, build in self.outputs[topic] if time_s > since_s]

    def sense(self, boat, size, names=("imu", "odom")):
        """`size` is the picture's height and width."""
        messages = sensor_messages(make, stamped(boat.time_s), boat, size)
        self.pipeline.receive_sensor("camera_info", "", messages["/camera/camera_info"])
        for name in names:
            self.pipeline.receive_sensor(name, None, messages[f"/{name}"])

    def wait_until(self, time_s):
        self.schedule.advance_to(START_NS + round(time_s * 1e9))

    def offer(self, time_s, rgb):
        (image,) = CameraStream().images(image_message(make, stamped(time_s), rgb))
        self.pipeline.receive_image("", image)

    def show(self, time_s, rgb):
        self.wait_until(time_s)
        self.offer(time_s, rgb)
        self.schedule.take_arrivals()
