"""Builds rclpy's message classes for `pansr_core.messages`."""

import array
import functools
import importlib
from typing import Any

import numpy as np


@functools.cache
def message_class(name: str) -> Any:
    package, message = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), message)


def make(kind: str, /, **fields: Any) -> Any:
    for name in fields.keys() & ("data", "ranges"):
        if isinstance(values := fields[name], np.ndarray):
            # Anything but an array.array is checked item by item, which can take most of a second.
            fields[name] = array.array(values.dtype.char)
            fields[name].frombytes(values.view(np.uint8).data)
    return message_class(kind)(**fields)
