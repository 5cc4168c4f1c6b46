"""Writes ROS 2 bags, and builds rosbags' message classes for `pansr_core.messages`."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pansr_core.messages.basics import header_message
from pansr_core.messages.foreign import PACKAGES
from pansr_core.support.resources import resource


@functools.cache
def types() -> Any:
    store = get_typestore(Stores.ROS2_JAZZY)
    definitions = {path.stem: path.read_text() for path in resource("msg").glob("*.msg")}
    for name, text in definitions.items():
        store.register(get_types_from_msg(text, f"pansr_ros/msg/{name}"))
    for package in PACKAGES.keys() - {"tf2_msgs"}:  # which rosbags has
        for name, fields in PACKAGES[package].items():
            store.register(get_types_from_msg("\n".join(fields), f"{package}/msg/{name}"))
    return store


def _default(kind: Nodetype, details: Any) -> Any:
    if details == "geometry_msgs/msg/Quaternion":
        return make("geometry_msgs/Quaternion", w=1.0)  # the only default that is not zero
    if kind == Nodetype.NAME:
        return make(details.replace("/msg/", "/"))
    if kind == Nodetype.BASE:
        return {"string": "", "bool": False}.get(details[0], 0)
    (inner_kind, inner), length = details
    if inner_kind == Nodetype.NAME or inner[0] == "string":
        return []
    return np.zeros(length if kind == Nodetype.ARRAY else 0, inner[0])


@functools.cache
def _class_and_defaults(kind: str) -> tuple[Any, dict[str, Any]]:
    name = kind.replace("/", "/msg/")
    return types().types[name], {
        field: _default(*shape) for field, shape in types().fielddefs[name][1]
    }


def make(kind: str, /, **fields: Any) -> Any:
    message_class, defaults = _class_and_defaults(kind)
    return message_class(**defaults | fields)


def header(time_ns: int, frame_id: str) -> Any:
    return header_message(make, time_ns, frame_id)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=types())
        self._writer.write(self._connections[topic], time_ns, types().serialize_cdr(message, kind))


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    """An MCAP bag. Whatever stops the work, what was written can be read."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    writer.open()
    try:
        yield BagWriter(writer)
    finally:
        writer.close()
