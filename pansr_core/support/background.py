"""Reading and writing on other threads while the model works, with bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Fetches the next item while the caller uses this one. No item may be None."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


@contextmanager
def write_behind(threads: int = min(8, os.cpu_count() or 1)) -> Iterator[Callable[..., None]]:
    """Yields `submit(function, *arguments)`. A job's error is raised in the caller's thread."""
    pending: deque[Future[None]] = deque()

    def submit(function: Callable[..., None], *arguments: object) -> None:
        if len(pending) > threads:
            pending.popleft().result()
        pending.append(pool.submit(function, *arguments))

    with ThreadPoolExecutor(threads) as pool:
        yield submit
        for job in pending:
            job.result()
