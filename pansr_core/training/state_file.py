"""Nested dicts, lists and tuples of tensors and plain values, as one safetensors file.

The nesting is JSON in the file's metadata, where a tensor is the name that it is stored under.
"""

import json
from pathlib import Path
from typing import Any

from torch import Tensor

from pansr_core.checkpoints.store import read_safetensors, write_safetensors
from pansr_core.errors import PansrError

_KEY = "pansr_state"


def write_state(state: Any, path: Path) -> None:
    tensors: dict[str, Tensor] = {}
    names: dict[object, str] = {}

    def encode(value: Any, name: str) -> Any:
        if isinstance(value, Tensor):
            # Without a moving average, the network and the result are the same tensors.
            memory = (value.device, value.data_ptr(), value.dtype, value.shape, value.stride())
            name = names.setdefault(memory, name)
            tensors[name] = value
            return {"tensor": name}
        if isinstance(value, dict):  # as pairs, because an optimiser's keys are numbers
            return {"dict": [[key, encode(item, f"{name}/{key}")] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            items = [encode(item, f"{name}/{index}") for index, item in enumerate(value)]
            return {"tuple": items} if isinstance(value, tuple) else items
        return value

    nesting = json.dumps(encode(state, ""))
    write_safetensors(tensors, {_KEY: nesting}, path)


def read_state(path: Path) -> Any:
    """The tensors come back contiguous and on the CPU."""

    def decode(entry: dict[str, Any]) -> Any:
        if "tensor" in entry:
            return tensors[entry["tensor"]]
        if "tuple" in entry:
            return tuple(entry["tuple"])
        return dict(entry["dict"])

    try:
        tensors, metadata = read_safetensors(path)
        return json.loads(metadata[_KEY], object_hook=decode)
    except (PansrError, KeyError, TypeError, ValueError, RecursionError):
        raise PansrError(
            f"{path} is damaged: restore it from a copy, or start a new run --from this one"
        ) from None
