"""A replay tells the truth about the boat: for the same frames, the live node's messages."""

import needs_ros  # noqa: F401
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.highlevel import AnyReader

from pansr_core.bags.writer import new_bag, types
from pansr_core.pipeline.topics import TOPIC_TYPES
from pansr_core.simulation.messages import SENSOR_TYPES, mounts_message, sensor_messages
from pansr_core.simulation.scenarios import harbour_boat, harbour_frame
from pansr_ros.harness.node_harness import CAMERA_FRAME, running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat
from pansr_ros.message_factory import make, message_class

SOMETIMES = ["scan", "scan_frd", "/tf", "markers"]
COMPARED = ["obstacles", "detections", "panoptic", "semantic", *SOMETIMES]


def text_of(message):
    """Unlike ==, this lets NaN equal NaN."""
    if hasattr(message, "encoding"):
        return message.header, message.encoding, message.step, hash(message.data.tobytes())
    return repr(message)


def test_replay_and_the_live_node_give_the_same_messages(pansr, tmp_path):
    live = {topic: [] for topic in COMPARED}
    kinds = {**SENSOR_TYPES, "/camera/image_raw": "sensor_msgs/Image"}
    parameters = {"model": "lite", "device": "cpu", "use_sim_time": True, "max_age_s": 30}
    with running_node(parameters, COMPARED) as harness, new_bag(tmp_path / "in") as bag:
        simulated = SimulatedBoat(harness)
        for time_s in (0, 0.2, 0.4, 0.6, 0.8):
            rgb = harbour_frame(time_s).rgb
            boat = harbour_boat(time_s)
            image = simulated.picture(time_s, rgb, boat)
            for topic, message in harness.process_frame(image, SOMETIMES).items():
                live[topic].append(text_of(message))
            sent = sensor_messages(make, image.header, boat, rgb.shape[:2])
            for topic, message in {
                **sent,
                "/tf_static": mounts_message(make, CAMERA_FRAME),
                "/camera/image_raw": image,
            }.items():
                recorded = types().deserialize_cdr(
                    serialize_message(message), kinds[topic].replace("/", "/msg/")
                )
                bag.write(topic, round(1e9 * (5000 + time_s)), recorded)

    options = [word for name, value in parameters.items() for word in ("--set", f"{name}={value}")]
    assert pansr("replay", tmp_path / "in", "--out", tmp_path / "out", *options)[0] == 0
    replayed = {topic: [] for topic in COMPARED}
    with AnyReader([tmp_path / "out" / "bag"]) as reader:
        for connection, _, data in reader.messages():
            if (topic := connection.topic.removeprefix("/pansr/")) in replayed:
                replayed[topic].append(
                    text_of(deserialize_message(bytes(data), message_class(TOPIC_TYPES[topic])))
                )
    assert replayed == live
