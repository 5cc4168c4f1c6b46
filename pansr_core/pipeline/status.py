"""One line of the diagnostics."""

from enum import IntEnum
from typing import NamedTuple


class Level(IntEnum):
    """As in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    part: str
    level: Level
    text: str
    values: dict[str, object]
