"""The processes that train together under torchrun. One process alone takes the same code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from pansr_core.inference.devices import choose_device, using

_TIMEOUT = timedelta(hours=1)  # for another process's download, copy-paste pool or validation


class DistributedContext(NamedTuple):
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        """It alone prints and writes."""
        return self.rank == 0

    def sum(self, values: Any) -> np.ndarray:
        """Element by element over all processes, in float64."""
        total = np.array(values, np.float64)
        if self.size > 1:
            dist.all_reduce(torch.from_numpy(total))
        return total

    def gather(self, value: Any) -> list[Any]:
        """Every process's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values


@contextmanager
def distributed_context(device_name: str) -> Iterator[DistributedContext]:
    """Under torchrun, `auto` and `cuda` give each process of a machine its own GPU."""
    size = int(os.environ.get("WORLD_SIZE", 1))
    device = choose_device(device_name)
    if size > 1 and device.type == "cuda" and ":" not in device_name:
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
    with using(device):
        if size == 1:
            yield DistributedContext(device)
            return
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, timeout=_TIMEOUT)
        try:
            yield DistributedContext(device, dist.get_rank(), size)
        finally:
            dist.destroy_process_group()
