"""Lets long work stop at a clean point."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[Callable[[], None]]:
    """Holds back Ctrl-C and SIGTERM; the yielded function raises KeyboardInterrupt after either."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }

    def raise_if_signalled() -> None:
        if received:
            raise KeyboardInterrupt

    try:
        yield raise_if_signalled
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
