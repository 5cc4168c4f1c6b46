"""Choosing where, and in which precision, a model runs."""

import re
from contextlib import AbstractContextManager, nullcontext

import torch

from pansr_core.errors import PansrError
from pansr_core.structures.model_options import PRECISIONS


def choose_device(name: str) -> torch.device:
    """`auto` is the first CUDA device if one works, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    found = re.fullmatch(r"cuda(?::(\d{1,3}))?", name)
    if not found:
        raise PansrError(f"unknown device '{name}': use auto, cpu, cuda or cuda:N")
    index = int(found[1] or 0)
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if index >= count:
        raise PansrError(
            f"device '{name}' is not available: torch {torch.__version__} finds {count} CUDA "
            "device(s). Check the driver with nvidia-smi, or use device cpu"
        )
    return torch.device("cuda", index)


def precisions_to_try(name: str, device: torch.device) -> tuple[str, ...]:
    """Fastest first. Only `auto` has more than one."""
    if name not in PRECISIONS:
        raise PansrError(f"unknown precision '{name}': use one of {', '.join(PRECISIONS)}")
    if name == "float16" and device.type == "cpu":
        raise PansrError("precision float16 needs a CUDA device: use auto or float32")
    if name != "auto":
        return (name,)
    return ("float16", "float32", "plain") if device.type == "cuda" else ("float32", "plain")


def using(device: torch.device) -> AbstractContextManager[object]:
    """Triton and CUDA graphs run on the current device, wherever their tensors are."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()
