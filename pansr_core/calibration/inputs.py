"""Which cameras a calibration is of, with the parameters that it starts from."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pansr_core.bags.topics import Topics, assign_cameras, topics_for
from pansr_core.calibration.changes import flat_name
from pansr_core.messages.camera_stream import TRANSPORTS, base_topic
from pansr_core.messages.sensors import camera_info_topic
from pansr_core.pipeline.camera_parameters import NodeParameters
from pansr_core.pipeline.parameters import Parameters


class Inputs(NamedTuple):
    values: dict[str, Any]  # flat: those that were given, and the bag's topics
    parameters: dict[str, Parameters]  # by camera, including any that the bag lacks
    topics: dict[str, Topics]

    def has_angles(self, camera: str) -> bool:
        """Zeros may be a default that was copied, unless they are in use."""
        own = self.parameters[camera]
        is_named = any(flat_name(name, "camera_rpy_deg") in self.values for name in (camera, ""))
        return any(own.camera_rpy_deg) or (is_named and own.mount == "parameters")


def find_inputs(
    kinds: dict[str, str], values: dict[str, Any], given: Topics, warn: Callable[[str], object]
) -> Inputs:
    """`kinds` are the bag's message types by topic; `values` are flat parameters."""
    values = dict(values)
    if not any(_as_list(values.get("cameras"))):
        # Names must be known before a camera's own parameters can be checked.
        lone = given._replace(image=given.image or values.get("image_topic") or None)
        names = list(assign_cameras(kinds, None, lone._replace(imu="", odom="")))
        if any(names):
            values["cameras"] = names
    node = NodeParameters.parse(values, warn)
    topics = topics_for(kinds, node, given._replace(points="", depth=""))

    # As checked, since ROS refuses a list that mixes whole numbers with others.
    values = {"model": node.shared.model} | {n: node.values.get(n, v) for n, v in values.items()}
    for name, value in values.items():
        if name.rpartition(".")[2] in ("model", "own_boat_mask") and _is_a_path(value):
            values[name] = str(Path(value).expanduser().absolute())
    for camera, own in topics.items():
        values |= _topic_values(camera, own, kinds)
    return Inputs(values, node.cameras, topics)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_a_path(value: str) -> bool:
    return value not in ("", "auto", "lite") and Path(value).expanduser().exists()


def _topic_values(camera: str, topics: Topics, kinds: dict[str, str]) -> dict[str, Any]:
    image = topics.image or ""
    transport = next(name for name, kind in TRANSPORTS.items() if kind == kinds[image])
    own = {"image_topic": image.removesuffix(f"/{transport}"), "image_transport": transport}
    if topics.camera_info and topics.camera_info != camera_info_topic(base_topic(image)):
        own["camera_info_topic"] = topics.camera_info
    shared = {"imu_topic": topics.imu, "odom_topic": topics.odom}
    values = {name: topic for name, topic in shared.items() if topic}
    return values | {flat_name(camera, name): value for name, value in own.items()}
