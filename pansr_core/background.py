"""Reading and writing on other threads while the model works, with bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """Fetches the next item while the caller uses this one. No item may be None."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


@contextmanager
def write_behind() -> Iterator[Callable[..., None]]:
    """Yields `submit(function, *arguments)`. A job's error is raised in the caller's thread."""
    count = min(8, os.cpu_count() or 1)
    pending: deque[Future[None]] = deque()

    def submit(function: Callable[..., None], *arguments: object) -> None:
        if len(pending) == count:
            pending.popleft().result()
        pending.append(threads.submit(function, *arguments))

    with ThreadPoolExecutor(count) as threads:
        yield submit
        for job in pending:
            job.result()
