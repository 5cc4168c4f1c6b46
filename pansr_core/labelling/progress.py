"""The progress of one step: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pansr_core.support.progress import console, progress_bar

T = TypeVar("T")
_LINE_EVERY_S = 30


def tracked(items: Iterable[T], total: int | None, description: str) -> Iterator[T]:
    out_of = "" if total is None else f"/{total}"
    done = 0
    last_line_s = time.monotonic()
    with progress_bar() as progress:
        for item in progress.track(items, total, description=description):
            yield item
            done += 1
            if not console.is_terminal and time.monotonic() - last_line_s > _LINE_EVERY_S:
                console.print(f"{description}: {done}{out_of}")
                last_line_s = time.monotonic()
    console.print(f"{description}: {done}{out_of}, done")
