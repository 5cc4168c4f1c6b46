"""A replay tells the truth about the boat: for the same frames, the live node's messages."""

import itertools
from collections import defaultdict

import needs_ros  # noqa: F401
import yaml
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.highlevel import AnyReader

from pansr_core.bags.writer import new_bag, types
from pansr_core.pipeline.topics import TOPIC_TYPES
from pansr_core.simulation.messages import SENSOR_TYPES, mounts_message, sensor_messages
from pansr_core.simulation.scenarios import harbour_boat, harbour_frame
from pansr_ros.harness.node_harness import CAMERA_FRAME, CAMERA_TOPIC, node_command, running
from pansr_ros.harness.simulated_boat import SimulatedBoat
from pansr_ros.message_factory import make, message_class

EACH = ["obstacles", "detections", "panoptic", "semantic", "scan", "markers"]
TOPICS = {"bow": CAMERA_TOPIC, "mast": "/mast/image"}
COMPARED = ["scan", "/tf", *(f"{camera}/{topic}" for camera in TOPICS for topic in EACH)]
PARAMETERS = {
    "model": "lite",
    "device": "cpu",
    "use_sim_time": True,
    "max_age_s": 4,
    "cameras": list(TOPICS),
    "camera_info_topic": "/camera/camera_info",
    **{camera: {"image_topic": topic} for camera, topic in TOPICS.items()},
}
# The cameras take turns, and then both drop out for longer than max_age_s.
BEFORE_S, AFTER_S = (0, 0.2, 0.4, 0.6, 0.8, 1), (6, 6.2)
KINDS = SENSOR_TYPES | dict.fromkeys(TOPICS.values(), "sensor_msgs/Image")


def text_of(message):
    """Unlike ==, this lets NaN equal NaN."""
    if hasattr(message, "encoding"):
        return message.header, message.encoding, message.step, hash(message.data.tobytes())
    return repr(message)


def changes(messages):
    return [value for value, _ in itertools.groupby(message.data for message in messages)]


def record(bag, topic, time_s, message):
    kind = KINDS[topic].replace("/", "/msg/")
    recorded = types().deserialize_cdr(serialize_message(message), kind)
    bag.write(topic, round(1e9 * (5000 + time_s)), recorded)


def sail(harness, bag):
    received = harness.received
    simulated = SimulatedBoat(harness)
    publishers = {"bow": harness.camera, "mast": harness.add_camera(TOPICS["mast"])}
    record(bag, "/tf_static", -1, mounts_message(make, CAMERA_FRAME))

    def wait_for_health(wanted):
        for topic in ("healthy", "mast/healthy"):
            harness.wait_for(lambda t=topic: changes(received[t])[-1:] == [wanted], topic, 30)

    for times_s in (BEFORE_S, AFTER_S):
        wait_for_health(False)
        for time_s, camera in zip(times_s, itertools.cycle(TOPICS)):
            rgb = harbour_frame(time_s, 512, 384).rgb
            boat = harbour_boat(time_s)
            image = simulated.picture(time_s, rgb, boat)
            count = len(received[f"{camera}/markers"])
            publishers[camera].publish(image)
            harness.wait_for(lambda c=camera, n=count: received[f"{c}/markers"][n:], "results")
            sent = sensor_messages(make, image.header, boat, rgb.shape[:2])
            for topic, message in {**sent, TOPICS[camera]: image}.items():
                record(bag, topic, time_s, message)
        wait_for_health(True)
    harness.spin(0.2)
    return received


def test_replay_and_the_live_node_give_the_same_messages_through_a_dropout(pansr, tmp_path):
    file = tmp_path / "boat.yaml"
    file.write_text(yaml.safe_dump({"/**/pansr": {"ros__parameters": PARAMETERS}}))
    command = [*node_command({}), "--params-file", str(file)]
    with (
        running(command, [*COMPARED, "healthy", "mast/healthy", "scan_frd"]) as harness,
        new_bag(tmp_path / "in") as bag,
    ):
        live = sail(harness, bag)

    assert pansr("replay", tmp_path / "in", "--out", tmp_path / "out", "--params", file)[0] == 0
    replayed = defaultdict(list)
    with AnyReader([tmp_path / "out" / "bag"]) as reader:
        for connection, _, data in reader.messages():
            topic = connection.topic.removeprefix("/pansr/")
            kind = TOPIC_TYPES.get(topic) or TOPIC_TYPES[topic.partition("/")[2]]
            replayed[topic].append(deserialize_message(bytes(data), message_class(kind)))
    for topic in COMPARED:
        # /tf has several publishers, whose messages may overtake each other.
        arrange = sorted if topic == "/tf" else list
        assert arrange(map(text_of, replayed[topic])) == arrange(map(text_of, live[topic])), topic
    assert len(live["scan"]) == len(BEFORE_S + AFTER_S) - 2  # none until both cameras see
    assert changes(replayed["healthy"]) == changes(live["healthy"]) == [False, True, False, True]
    assert text_of(replayed["scan_frd"][-1]) == text_of(live["scan_frd"][-1])
