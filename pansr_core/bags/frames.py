"""A bag as a stream of camera frames, each with the sensor messages that it may use."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pansr_core.bags.reader import Bag, Record
from pansr_core.bags.topics import Topics
from pansr_core.errors import PansrError
from pansr_core.messages.images import decode_image
from pansr_core.messages.sensors import SENSOR_INPUTS

# The node looks up the attitude after the model has run, when later samples have arrived too.
_LOOK_AHEAD_NS = 150_000_000
_HISTORY_NS = 2 * 10**9  # of attitude, before the first frame


class Selection(NamedTuple):
    start_s: float = 0  # from the bag's start
    end_s: float | None = None
    every: int = 1


class BagFrame(NamedTuple):
    sensors: list[tuple[str, Any]]  # by their names in SENSOR_INPUTS, those since the last shot
    time_ns: int
    next_ns: int | None  # of the next shot
    header: Any
    rgb: np.ndarray | None
    problem: str  # why there is no picture


def read_frames(bag: Bag, topics: Topics, selection: Selection) -> Iterator[BagFrame]:
    start_ns = bag.start_ns + round(selection.start_s * 1e9)
    end_ns = bag.end_ns if selection.end_s is None else bag.start_ns + round(selection.end_s * 1e9)
    # Mounts and a calibration may have been sent only once, and at any time.
    latched = [
        topic for topic in ["/tf_static"] if bag.kinds.get(topic) == SENSOR_INPUTS[topic].kind
    ]
    calibration = _last_before(bag.records([topics.camera_info or ""]), start_ns)
    sensors = deque(record._replace(time_ns=0) for record in (*bag.records(latched), *calibration))
    waiting: deque[Record] = deque()
    names = {topic: name for name, topic in topics._asdict().items()}

    def shot() -> BagFrame:
        image = waiting.popleft()
        messages = []
        while sensors and sensors[0].time_ns <= image.time_ns + _LOOK_AHEAD_NS:
            messages += _readable(bag, sensors.popleft(), names)
        times = (messages, image.time_ns, waiting[0].time_ns if waiting else None)
        try:
            message = bag.message(image)
            return BagFrame(*times, message.header, decode_image(message), "")
        except PansrError as error:
            return BagFrame(*times, None, None, str(error))

    seen = 0
    for record in bag.records(
        [t for t in topics if t], max(start_ns - _HISTORY_NS, 0), end_ns + _LOOK_AHEAD_NS
    ):
        while len(waiting) > 1 and record.time_ns > waiting[0].time_ns + _LOOK_AHEAD_NS:
            yield shot()
        if record.topic != topics.image:
            sensors.append(record)
        elif start_ns <= record.time_ns <= end_ns:
            if seen % selection.every == 0:
                waiting.append(record)
            seen += 1
    while waiting:
        yield shot()


def _last_before(records: Iterator[Record], time_ns: int) -> list[Record]:
    """Or else the first."""
    chosen: list[Record] = []
    for record in records:
        if chosen and record.time_ns > time_ns:
            break
        chosen = [record]
    return chosen


def _readable(bag: Bag, record: Record, names: dict[Any, str]) -> list[tuple[str, Any]]:
    try:
        return [(names.get(record.topic, record.topic), bag.message(record))]
    except PansrError as error:
        if (loss := f"a message on {record.topic} is {error}") not in bag.losses:
            bag.losses.append(loss)
        return []
