"""What the watchdog needs of a way to stop the boat."""

from typing import Protocol


class Brake(Protocol):
    def update(self, is_blind: bool, has_seen: bool) -> None:
        """Called ten times a second. `has_seen` is whether health has ever been true."""

    @property
    def is_engaged(self) -> bool:
        """Whether it has stopped the boat, or is trying to, and waits to be released."""

    def describe(self) -> str:
        """What it is doing, or what keeps it from working; empty if it is idle and ready."""

    def release(self) -> str:
        """Lets the boat go on, and says how."""
