"""Reads what `torch.save` wrote, without `torch.load`.

Before torch 2.10 a crafted file could run code even with `weights_only=True` (CVE-2025-32434,
CVE-2026-24747). Here a file can name nothing that is imported or called, and no tensor exists
until its pickle has been read to the end.
"""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pansr_core.errors import PansrError

_DTYPES = {
    "torch.DoubleStorage": torch.float64,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.LongStorage": torch.int64,
    "torch.IntStorage": torch.int32,
    "torch.ShortStorage": torch.int16,
    "torch.CharStorage": torch.int8,
    "torch.ByteStorage": torch.uint8,
    "torch.BoolStorage": torch.bool,
}
_BARE_PICKLE = b"\x80"  # how the files of torch before 1.6 begin
_CONVERSION = (
    "python -c \"import torch; torch.save(torch.load('old.pth', 'cpu', weights_only=True), "
    "'new.pth')\""
)


class Unloaded:
    """Stands in for every object that a file asks for, and only notes what was asked."""

    kind = ""  # the name of the class or function
    arguments: tuple[Any, ...] = ()

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setitem__(self, key: Any, value: Any) -> None:
        vars(self).setdefault("entries", {})[key] = value

    def __setstate__(self, state: Any) -> None:
        """Attributes are dropped."""

    def extend(self, items: Any) -> None:
        """So are a list's items."""


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Unloaded]:
        return type("Unloaded", (Unloaded,), {"kind": f"{module}.{name}"})

    def persistent_load(self, storage: Any) -> Any:
        return storage


class _Archive:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._folder = file.namelist()[0].partition("/")[0]
        self._storages: dict[str, Tensor] = {}
        self._restored: dict[int, Any] = {}  # so that what is shared is restored once

    def content(self) -> Any:
        with self._file.open(f"{self._folder}/data.pkl") as file:
            return self._restore(_InertUnpickler(file).load())

    def _restore(self, value: Any) -> Any:
        if id(value) not in self._restored:
            self._restored[id(value)] = self._convert(value)
        return self._restored[id(value)]

    def _convert(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(self._restore, value))
        if isinstance(value, dict):
            return {key: self._restore(item) for key, item in value.items()}
        if not isinstance(value, Unloaded):
            return value
        if value.kind == "collections.OrderedDict":
            return self._convert(vars(value).get("entries", {}))
        if value.kind == "torch._utils._rebuild_parameter":
            return self._restore(value.arguments[0])
        if value.kind == "torch._utils._rebuild_tensor_v2":
            return self._tensor(*value.arguments[:4])
        return value

    def _tensor(self, storage: Any, offset: int, shape: Any, strides: Any) -> Tensor:
        _, storage_type, key, _, _ = storage
        if key not in self._storages:
            data = bytearray(self._file.read(f"{self._folder}/data/{key}"))
            dtype = _DTYPES[storage_type.kind]
            self._storages[key] = (
                torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
            )
        values = self._storages[key]
        if 0 in shape:
            return values.new_empty(shape)
        # In Python's integers, which cannot overflow.
        last = offset + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
        if min(offset, *shape, *strides, 0) < 0 or last >= len(values):
            raise IndexError("a tensor reaches outside its storage")
        return values.as_strided(shape, strides, offset)


def read_torch_archive(path: Path) -> Any:
    """Its dicts, lists, tuples, numbers, texts and CPU tensors. All else becomes `Unloaded`."""
    with path.open("rb") as file:
        if file.read(1) == _BARE_PICKLE:
            raise PansrError(
                f"{path} is a bare pickle, as torch wrote before 1.6, and loading it could run "
                f"code. If you trust it, convert it with torch 2.10 or later: {_CONVERSION}"
            )
        try:
            with zipfile.ZipFile(file) as archive:
                return _Archive(archive).content()
        except Exception as error:  # damaged pickles fail in many ways
            raise PansrError(
                f"{path} is cut short or is not a checkpoint ({type(error).__name__}): "
                "fetch it again"
            ) from None
