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


def make(name: str, /, **fields: Any) -> Any:
    if isinstance(fields.get("data"), np.ndarray):
        # Anything but an array.array is checked byte by byte, which takes most of a second.
        data = array.array("B")
        data.frombytes(fields["data"].data)
        fields["data"] = data
    return message_class(name)(**fields)
