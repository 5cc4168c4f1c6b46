"""Why a frame gives no scan."""

from pansr_core.errors import PansrError


class NotSetUpError(PansrError):
    """Something that ranging needs has not been provided."""


class BlindError(PansrError):
    """Something that ranging needs has failed."""
