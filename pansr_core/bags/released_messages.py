"""Obstacle arrays as they were stored before they had a range source and a colour."""

import functools
import math
from typing import Any

from rosbags.typesys import Stores, get_typestore

from pansr_core.bags.writer import make, types
from pansr_core.errors import PansrError
from pansr_core.navigation.colour.classifier import UNKNOWN
from pansr_core.structures.classes import names_a_buoy

OBSTACLE_ARRAY = "pansr_ros/msg/ObstacleArray"
_OBSTACLE = "pansr_ros/msg/Obstacle"
_ADDED_FIELDS = ("range_source", "colour", "colour_confidence")
_MOST_PADDING = 3  # bytes that a middleware may add to a message


@functools.cache
def released_types() -> Any:
    definitions = dict(types().fielddefs)
    (constants, members) = definitions[_OBSTACLE]
    definitions[_OBSTACLE] = (constants, [m for m in members if m[0] not in _ADDED_FIELDS])
    store = get_typestore(Stores.EMPTY)
    store.register(definitions)
    return store


def upgraded(data: bytes) -> bytes:
    """A serialised ObstacleArray of either layout in the present one.

    The layout is told from the bytes, since Humble's bags hold no definitions.
    """
    if _parsed(types(), data) is not None:
        return data
    message = _parsed(released_types(), data)
    if message is None:
        raise PansrError("a message is not a valid pansr_ros/ObstacleArray")
    message.obstacles = [_upgraded_obstacle(obstacle) for obstacle in message.obstacles]
    return bytes(types().serialize_cdr(message, OBSTACLE_ARRAY))


def _parsed(store: Any, data: bytes) -> Any:
    """None unless it accounts for all the bytes."""
    try:
        message = store.deserialize_cdr(data, OBSTACLE_ARRAY)
        spare = len(data) - len(store.serialize_cdr(message, OBSTACLE_ARRAY))
    except Exception:  # the wrong layout fails in many ways
        return None
    return message if 0 <= spare <= _MOST_PADDING else None


def _upgraded_obstacle(old: Any) -> Any:
    members = [name for name, _ in released_types().fielddefs[_OBSTACLE][1]]
    is_buoy = names_a_buoy(old.class_name)
    return make(
        "pansr_ros/Obstacle",
        **{name: getattr(old, name) for name in members},
        range_source="camera" if math.isfinite(old.range_m) else "",
        colour=UNKNOWN if is_buoy else "",
    )
