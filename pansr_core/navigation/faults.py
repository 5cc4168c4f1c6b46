"""Why a frame gives no scan."""

from typing import TypeVar

from pansr_core.errors import PansrError

ErrorT = TypeVar("ErrorT", bound="NoScanError")


class NoScanError(PansrError):
    def detached(self: ErrorT) -> ErrorT:
        """For keeping: a traceback would hold on to the frame's arrays, in a cycle."""
        return self.with_traceback(None)


class NotSetUpError(NoScanError):
    """Something that ranging needs has not been provided."""


class BlindError(NoScanError):
    """Something that ranging needs has failed."""
