"""Why a part of a picture does not count as seen."""

from enum import IntEnum


class Cause(IntEnum):
    NONE = 0
    COVERED = 1
    BLURRED = 2
    FOGGED = 3
    DARK = 4
    OVEREXPOSED = 5
    NOISY = 6
    TORN = 7
    # These show only over time.
    FADED = 8
    STUCK = 9


SINGLE_FRAME_CAUSES = Cause.TORN + 1  # the appearance network has one output for each

# Each follows "the water" or "part of the water".
DESCRIPTIONS = {
    Cause.COVERED: "looks covered",
    Cause.BLURRED: "looks smeared, shaken or out of focus",
    Cause.FOGGED: "looks fogged",
    Cause.DARK: "is too dark",
    Cause.OVEREXPOSED: "is overexposed",
    Cause.NOISY: "is lost in noise",
    Cause.TORN: "looks torn or badly decoded",
    Cause.FADED: "suddenly lost its detail",
    Cause.STUCK: "is not being updated",
}
