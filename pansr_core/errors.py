"""Errors that users can act on. Their text names the cause and is shown without a traceback."""


class PansrError(Exception):
    """Bad input, a missing file or an unusable device."""


class BadImageError(PansrError):
    """One picture is unusable; the next one may be fine."""


class ModelError(PansrError):
    """The network gave an answer that must not be trusted."""
