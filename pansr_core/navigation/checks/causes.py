"""Why a part of a picture does not count as seen."""

from enum import IntEnum


class Cause(IntEnum):
    """The values of a map of causes. The appearance network has one output for each."""

    NONE = 0
    COVERED = 1
    BLURRED = 2
    FOGGED = 3
    DARK = 4
    OVEREXPOSED = 5
    NOISY = 6
    TORN = 7
