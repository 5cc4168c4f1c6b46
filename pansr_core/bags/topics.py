"""Finds the cameras and the sensors among a bag's topics."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from pansr_core.bags.reader import DEPTH_IMAGE
from pansr_core.errors import PansrError
from pansr_core.messages.camera_stream import TRANSPORTS, base_topic
from pansr_core.messages.range_sensors import RANGE_INPUTS
from pansr_core.messages.sensors import SENSOR_INPUTS, camera_info_topic
from pansr_core.pipeline.camera_parameters import NodeParameters

_KINDS = {
    **{name: (row.kind,) for name, row in (SENSOR_INPUTS | RANGE_INPUTS).items()},
    "image": tuple(TRANSPORTS.values()),
    "depth": (DEPTH_IMAGE,),
}
# The node's own topics, in a bag that was recorded while it ran.
_RESULTS = ("/panoptic", "/semantic", "/overlay", "/costmap/mask", "/costmap/points")


class Topics(NamedTuple):
    """None is to be found; an empty name, or `none`, is not to be used."""

    image: str | None = None
    camera_info: str | None = None
    imu: str | None = None
    odom: str | None = None
    points: str | None = None
    depth: str | None = None
    depth_info: str | None = None


def candidates(kinds: dict[str, str], name: str) -> list[str]:
    """The topics that could be the input `name`, such as imu."""
    return sorted(topic for topic, kind in kinds.items() if kind in _KINDS[name])


def camera_topics(kinds: dict[str, str]) -> list[str]:
    """One for each camera: the raw one, where it was recorded in several transports."""
    cameras: dict[str, str] = {}
    for topic in _inputs(kinds, "image"):
        if not topic.endswith("/compressedDepth"):
            cameras.setdefault(base_topic(topic), topic)
    return list(cameras.values())


def choose_topics(kinds: dict[str, str], given: Topics) -> Topics:
    """Of one camera. `kinds` are the bag's message types by topic."""
    cameras = camera_topics(kinds)
    image = _choose(kinds, "image", given.image, cameras)
    if not image:
        raise PansrError(f"the bag has no camera; its topics are: {', '.join(sorted(kinds))}")

    def choose_sensor(name: str, is_optional: bool = False) -> str:
        found = _nearest(_inputs(kinds, name), image)
        is_ambiguous = len(found) > 1
        return _choose(
            kinds, name, getattr(given, name), [] if is_optional and is_ambiguous else found
        )

    depth = choose_sensor("depth", is_optional=True)
    infos = _info_beside(kinds, image)
    # Another camera's calibration would give wrong ranges: only a lone camera takes any.
    if not infos and len(cameras) == 1:
        of_depth = [i for topic in candidates(kinds, "depth") for i in _info_beside(kinds, topic)]
        infos = [topic for topic in candidates(kinds, "camera_info") if topic not in of_depth]
    return Topics(
        image,
        _choose(kinds, "camera_info", given.camera_info, infos),
        choose_sensor("imu"),
        choose_sensor("odom"),
        choose_sensor("points", is_optional=True),
        depth,
        _choose(kinds, "depth_info", given.depth_info, _info_beside(kinds, depth) if depth else []),
    )


def unused_range_topics(kinds: dict[str, str], given: Topics, chosen: Topics) -> list[str]:
    """A note for each kind of range sensor of which the bag has several, and none was named."""
    return [
        f"no {name} topic was used: choose one of {', '.join(found)} with --{name}"
        for name in ("points", "depth")
        if getattr(given, name) is None
        and not getattr(chosen, name)
        and (found := _inputs(kinds, name))
    ]


def assign_cameras(
    kinds: dict[str, str],
    names: Sequence[str] | None,
    given: Topics,
    image_topics: dict[str, str] | None = None,
    preferred: dict[str, Topics] | None = None,
) -> dict[str, Topics]:
    """Each camera's topics by its name. A camera that the bag lacks is left out.

    Without `names`, every camera of the bag is named after its topic, and a lone one "". A camera
    reads its entry in `image_topics`, or else the one topic that has its name in it. Its
    `preferred` sensor topics are used where `given` names none; one that the bag lacks is silent.
    """

    def choose(name: str, image: str | None) -> Topics:
        own = (preferred or {}).get(name, Topics())
        sensors = {
            field: topic if _matching(kinds, field, topic) else ""
            for field, topic in own._asdict().items()
            if topic and getattr(given, field) is None
        }
        return choose_topics(kinds, given._replace(**sensors | {"image": image}))

    cameras = camera_topics(kinds)
    images: dict[str, str | None] = {n: t for n, t in (image_topics or {}).items() if t}
    if names is None:
        is_lone = len(cameras) < 2 or bool(given.image)
        if not is_lone:
            images = dict(zip(_names_of(cameras), cameras, strict=True))
        names = [""] if is_lone else list(images)
    if len(names) == 1:
        own = given.image or images.get(names[0]) or _named_like(names[0], cameras)
        return {names[0]: choose(names[0], own)}
    if given.image or given.camera_info:
        raise PansrError(
            f"with the cameras {', '.join(names)}, --image and --camera-info need --camera; "
            f"or name each one's topic, as in --set {names[0]}.image_topic=TOPIC"
        )

    images = {name: images.get(name) or _named_like(name, cameras) for name in names}
    found = {n: t for n, t in images.items() if t and _matching(kinds, "image", t)}
    chosen = {name: choose(name, t) for name, t in found.items()}
    taken = {base_topic(topics.image or "") for topics in chosen.values()}
    spare = [topic for topic in cameras if base_topic(topic) not in taken]
    missing = [name for name in names if name not in chosen]
    if missing and (spare or not chosen):
        raise PansrError(
            f"which topic is the camera {missing[0]}? Add --set {missing[0]}.image_topic=TOPIC; "
            f"the bag has: {', '.join(spare) or 'no camera'}"
        )
    # As in the node: a calibration that may be either camera's is neither's.
    infos = [topics.camera_info for topics in chosen.values()]
    for name, topics in chosen.items():
        is_named = (preferred or {}).get(name, Topics()).camera_info
        if infos.count(topics.camera_info) > 1 and not is_named:
            apart = _matching(kinds, "camera_info", f"{name}/camera_info")
            chosen[name] = topics._replace(camera_info=apart[0] if len(apart) == 1 else "")
    return chosen


def topics_for(
    kinds: dict[str, str], parameters: NodeParameters, given: Topics
) -> dict[str, Topics]:
    """Of the parameters' cameras. A topic that is `given` wins over a parameter."""
    named = {
        name: Topics(*(own.topic_of(field) or None for field in Topics._fields))
        for name, own in parameters.cameras.items()
    }
    images = {name: own.image_topic for name, own in parameters.cameras.items()}
    return assign_cameras(kinds, list(named), given, images, named)


def transform_topics(kinds: dict[str, str], image: str) -> dict[str, str]:
    """/tf and /tf_static by the topics that carry them: the global ones, and the robot's own."""
    topics: dict[str, str] = {}
    for name in (name for name in SENSOR_INPUTS if name.startswith("/")):
        found = [topic for topic in candidates(kinds, name) if topic.endswith(name)]
        own = [topic for topic in found if image.startswith(topic.removesuffix(name) + "/")]
        topics |= dict.fromkeys(own or (found if len(found) == 1 else []), name)
    return topics


def _inputs(kinds: dict[str, str], name: str) -> list[str]:
    return [topic for topic in candidates(kinds, name) if not base_topic(topic).endswith(_RESULTS)]


def _info_beside(kinds: dict[str, str], image: str) -> list[str]:
    beside = camera_info_topic(base_topic(image))
    return [topic for topic in candidates(kinds, "camera_info") if topic == beside]


def _matching(kinds: dict[str, str], name: str, wanted: str) -> list[str]:
    """`wanted` itself, or else in another transport, or else under a namespace."""
    topics = candidates(kinds, name)
    absolute = "/" + wanted.strip("/")
    exact = [topic for topic in topics if "/" + topic.strip("/") == absolute]
    transported = [topic for topic in topics if base_topic(topic) == absolute]
    scoped = [t for t in topics if base_topic(t).endswith(absolute) and not wanted.startswith("/")]
    return exact or transported[:1] or scoped


def _choose(kinds: dict[str, str], name: str, wanted: str | None, found: list[str]) -> str:
    option = f"--{name.replace('_', '-')}"
    if wanted in ("", "none"):
        return ""
    if wanted is not None:
        found = _matching(kinds, name, wanted)
        if not found:
            offered = ", ".join(candidates(kinds, name)) or "none"
            raise PansrError(f"{option} {wanted} is not in the bag, which has: {offered}")
    if len(found) > 1:
        raise PansrError(f"the bag has several choices for {option}: {', '.join(found)}")
    return found[0] if found else ""


def _nearest(topics: list[str], image: str) -> list[str]:
    """Of several robots' topics, those of the camera's robot."""
    robots = [topic.strip("/").partition("/")[0] for topic in topics]
    robot = image.strip("/").partition("/")[0]
    tails = {topic.strip("/").partition("/")[2] for topic in topics}
    if robot in robots and len(tails) < len(topics):
        return [topic for topic, its in zip(topics, robots, strict=True) if its == robot]
    return topics


def _named_like(name: str, cameras: list[str]) -> str | None:
    whole_part = [topic for topic in cameras if name in topic.split("/")]
    word = rf"(?<![a-zA-Z0-9]){re.escape(name)}(?![a-zA-Z0-9])"
    found = whole_part or [topic for topic in cameras if re.search(word, topic)]
    return found[0] if name and len(found) == 1 else None


def _names_of(cameras: list[str]) -> list[str]:
    """From the words in which the topics differ, fit for the parameter `cameras`."""
    words = [re.findall("[a-zA-Z0-9]+", base_topic(topic)) for topic in cameras]
    head = _shared_length(words)
    tail = _shared_length([its[head:][::-1] for its in words])
    names = ["_".join(its[head : len(its) - tail]) for its in words]
    names = [name if name[:1].isalpha() else f"camera{name}" for name in names]
    if len(set(names)) < len(names):
        return [f"camera{number}" for number in range(len(names))]
    return names


def _shared_length(lists: list[list[str]]) -> int:
    """Of the beginning that they all have."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))
