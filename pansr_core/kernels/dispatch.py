"""Chooses between an operation's plain definition and its tuned versions."""

import functools
import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

HAS_TRITON = importlib.util.find_spec("triton") is not None
_plain = ContextVar("plain", default=False)


@contextmanager
def plain() -> Iterator[None]:
    """Runs the plain definitions, which are the reference for every tuned version."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def tuned() -> bool:
    # Compilers and exporters get the plain definitions, which use standard operators only.
    return not torch.compiler.is_compiling() and not _plain.get()


def tuned_inference() -> bool:
    """Whether a tuned version that has no gradient may run."""
    return tuned() and not torch.is_grad_enabled()


def triton_runs(tensor: Tensor) -> bool:
    return tensor.is_cuda and HAS_TRITON


def constant(make: FunctionT) -> FunctionT:
    """Caches small tensors that depend only on shapes.

    Nothing is ever evicted, because a captured CUDA graph keeps reading their memory.
    """
    cached = functools.cache(torch.inference_mode(False)(make))

    @functools.wraps(make)
    def get(*arguments: Any) -> Any:
        return make(*arguments) if torch.compiler.is_compiling() else cached(*arguments)

    return cast(FunctionT, get)
