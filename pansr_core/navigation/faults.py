"""Why a frame gives no scan."""

from pansr_core.errors import PansrError


class NoScanError(PansrError):
    def detached(self) -> "NoScanError":
        """For keeping: a traceback would hold on to the frame's arrays, in a cycle."""
        return self.with_traceback(None)


class NotSetUpError(NoScanError):
    """Something that ranging needs has not been provided."""


class BlindError(NoScanError):
    """Something that ranging needs has failed."""
