"""The parameters of tracking."""

from pydantic import Field

from pansr_core.support.settings import Settings


class TrackingSettings(Settings):
    track_memory_s: float = Field(
        2.0, ge=0, le=60, description="How long an unseen obstacle keeps its track id."
    )
