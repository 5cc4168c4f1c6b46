"""A bag as a stream of camera images, each after the sensor messages that it may use."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pansr_core.bags.reader import Bag, Record
from pansr_core.bags.topics import Topics, transform_topics
from pansr_core.bags.writer import header
from pansr_core.errors import BadImageError, PansrError
from pansr_core.messages.camera_stream import TRANSPORTS, CameraStream, EncodedImage, Stamp

# The node looks up the attitude after the model has run, when later samples have arrived too.
_LOOK_AHEAD_NS = 150_000_000
_HISTORY_NS = 2 * 10**9  # of attitude and of video packets, before the first frame
_LONGEST_STEP_NS = 250_000_000
_PER_CAMERA = ("camera_info",)
_SENT_ONCE = ("camera_info", "depth_info")


class Selection(NamedTuple):
    start_s: float = 0  # from the bag's start
    end_s: float | None = None
    every: int = 1

    def span_ns(self, bag: Bag) -> tuple[int, int]:
        """Its first and last time of recording."""
        start_ns = bag.start_ns + round(self.start_s * 1e9)
        end_ns = math.inf if self.end_s is None else bag.start_ns + round(self.end_s * 1e9)
        return start_ns, int(min(end_ns, bag.end_ns))


class SensorMessage(NamedTuple):
    name: str  # of the input, such as imu
    camera: str | None  # whose it is, unless it is the whole boat's
    message: Any


class BagStep(NamedTuple):
    sensors: list[SensorMessage]  # since the last step
    time_ns: int  # of recording
    camera: str = ""
    image: EncodedImage | None = None  # None where only time passes


class BagFrame(NamedTuple):
    sensors: list[tuple[str, Any]]  # by their names in SENSOR_INPUTS, those since the last frame
    time_ns: int
    header: Any
    rgb: np.ndarray | None
    problem: str  # why there is no picture


def read_frames(bag: Bag, topics: Topics, selection: Selection) -> Iterator[BagFrame]:
    """One camera's frames, decoded, without the range sensors."""
    topics = topics._replace(points="", depth="", depth_info="")
    sensors: list[tuple[str, Any]] = []
    for step in read_steps(bag, {"": topics}, selection, {"": CameraStream()}):
        sensors += [(sensor.name, sensor.message) for sensor in step.sensors]
        if step.image is None:
            continue
        try:
            frame = BagFrame(sensors, step.time_ns, header(*step.image.stamp), step.image.rgb, "")
        except BadImageError as error:
            frame = BagFrame(sensors, step.time_ns, None, None, str(error))
        yield frame
        sensors = []


def read_steps(
    bag: Bag, cameras: dict[str, Topics], selection: Selection, streams: dict[str, CameraStream]
) -> Iterator[BagStep]:
    """All cameras' images in the order of recording. Steps go on while the cameras are silent."""
    start_ns, end_ns = selection.span_ns(bag)
    routes = _sensor_routes(bag, cameras)
    images = _ImageReader(bag, cameras, selection, streams)
    sensors = [s for r in _sent_once(bag, routes, start_ns) for s in _read(bag, r, routes)]
    waiting: deque[BagStep] = deque()
    stepped_ns = start_ns

    def step(which: BagStep) -> BagStep:
        nonlocal sensors, stepped_ns
        whole = which._replace(sensors=sensors)
        sensors = []
        stepped_ns = which.time_ns
        return whole

    topics = [*routes, *(own.image or "" for own in cameras.values())]
    for record in bag.records(topics, max(start_ns - _HISTORY_NS, 0), end_ns + _LOOK_AHEAD_NS):
        settled_ns = min(record.time_ns - _LOOK_AHEAD_NS, end_ns)
        while waiting and waiting[0].time_ns < settled_ns:
            yield step(waiting.popleft())
        if settled_ns > stepped_ns + _LONGEST_STEP_NS:
            yield step(BagStep([], settled_ns))
        sensors += _read(bag, record, routes)
        waiting.extend(images.steps(record))
    for last in (*waiting, *images.last_steps()):
        yield step(last)


class _ImageReader:
    def __init__(
        self,
        bag: Bag,
        cameras: dict[str, Topics],
        selection: Selection,
        streams: dict[str, CameraStream],
    ) -> None:
        self._bag = bag
        self._cameras = cameras
        self._streams = streams
        self._every = selection.every
        self._start_ns, self._end_ns = selection.span_ns(bag)
        self._seen: Counter[str] = Counter()
        self._last_ns = self._start_ns

    def steps(self, record: Record) -> list[BagStep]:
        """Of the selected images that this record gives."""
        steps = []
        for name, topics in self._cameras.items():
            if topics.image != record.topic or record.time_ns > self._end_ns:
                continue
            is_early = record.time_ns < self._start_ns
            # A video packet is needed for the frames after it; a raw image is not.
            if is_early and record.kind == TRANSPORTS["raw"]:
                continue
            images = self._images(name, record)
            if not is_early:
                self._last_ns = record.time_ns
                steps += self._selected(name, images)
        return steps

    def last_steps(self) -> list[BagStep]:
        steps = []
        for name in self._cameras:
            steps += self._selected(name, self._streams[name].last_images())
        return steps

    def _images(self, name: str, record: Record) -> list[EncodedImage]:
        try:
            return self._streams[name].images(self._bag.message(record))
        except PansrError as error:
            return [EncodedImage.bad(Stamp(record.time_ns, ""), str(error))]

    def _selected(self, name: str, images: list[EncodedImage]) -> list[BagStep]:
        steps = []
        for image in images:
            if self._seen[name] % self._every == 0:
                steps.append(BagStep([], self._last_ns, name, image))
            self._seen[name] += 1
        return steps


_Routes = dict[str, set[tuple[str, str | None]]]  # by topic: the inputs' names and cameras


def _sensor_routes(bag: Bag, cameras: dict[str, Topics]) -> _Routes:
    routes: _Routes = {}
    for camera, topics in cameras.items():
        for name, topic in topics._asdict().items():
            if topic and name != "image":
                owner = camera if name in _PER_CAMERA else None
                routes.setdefault(topic, set()).add((name, owner))
        for topic, name in transform_topics(bag.kinds, topics.image or "").items():
            routes[topic] = {(name, None)}
    return routes


def _sent_once(bag: Bag, routes: _Routes, start_ns: int) -> Iterator[Record]:
    """Mounts and calibrations may have been sent only once, and at any time."""
    for topic, inputs in routes.items():
        names = {name for name, _ in inputs}
        if "/tf_static" in names:
            yield from bag.records([topic])
        elif names.intersection(_SENT_ONCE):
            yield from _last_before(bag.records([topic]), start_ns)


def _last_before(records: Iterator[Record], time_ns: int) -> list[Record]:
    """Or else the first."""
    chosen: list[Record] = []
    for record in records:
        if chosen and record.time_ns > time_ns:
            break
        chosen = [record]
    return chosen


def _read(bag: Bag, record: Record, routes: _Routes) -> list[SensorMessage]:
    if record.topic not in routes:
        return []
    try:
        message = bag.message(record)
    except PansrError as error:
        if (loss := f"a message on {record.topic} is {error}") not in bag.losses:
            bag.losses.append(loss)
        return []
    return [SensorMessage(name, camera, message) for name, camera in routes[record.topic]]
