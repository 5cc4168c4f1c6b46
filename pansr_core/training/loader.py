"""Shares each step's samples out among the processes, and loads them ahead."""

import os
import signal
from typing import Any

import cv2
from torch.utils.data import DataLoader, Dataset

from pansr_core.errors import PansrError
from pansr_core.training.distributed import DistributedContext
from pansr_core.training.objective import Batch
from pansr_core.training.recipe import Recipe
from pansr_core.training.samples import Samples

_MOST_WORKERS = 16


def pictures_each(recipe: Recipe, context: DistributedContext) -> int:
    """How many of a step's pictures each process takes."""
    if recipe.batch_size % context.size:
        raise PansrError(
            f"batch_size {recipe.batch_size} cannot be shared by {context.size} processes"
        )
    return recipe.batch_size // context.size


class Steps(Dataset[list[Batch] | PansrError]):
    """This process's batches of each step. An error is handed over, to keep its message."""

    def __init__(self, samples: Samples, recipe: Recipe, context: DistributedContext) -> None:
        self._samples = samples
        self._recipe = recipe
        self._size = pictures_each(recipe, context)
        self._first = context.rank * self._size

    def __getitem__(self, step: int) -> list[Batch] | PansrError:
        first = step * self._recipe.batch_size + self._first
        numbers = range(first, first + self._size)
        micro_size = self._recipe.micro_batch_size or self._size
        parts = [numbers[start : start + micro_size] for start in range(0, self._size, micro_size)]
        try:
            return [self._samples.batch(part) for part in parts]
        except PansrError as error:
            return error


def step_loader(
    samples: Samples, recipe: Recipe, first_step: int, context: DistributedContext
) -> DataLoader[Any]:
    on_gpu = context.device.type == "cuda"
    workers = recipe.workers
    if workers is None:
        workers = _fitting_workers() if on_gpu else 0
    return DataLoader(
        Steps(samples, recipe, context),
        batch_size=None,
        sampler=range(first_step, recipe.steps),
        collate_fn=_unchanged,
        num_workers=workers,
        worker_init_fn=_start_worker,
        pin_memory=on_gpu,
    )


def _fitting_workers() -> int:
    cores = len(os.sched_getaffinity(0))  # under a scheduler, not all of the machine's
    cores_each = cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(0, min(_MOST_WORKERS, cores_each - 1))


def _unchanged(batches: Any) -> Any:
    return batches


def _start_worker(_: int) -> None:
    cv2.setNumThreads(0)  # the workers already fill the cores
    # Schedulers signal every process of a job. The trainer must get to save, and then stops us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
