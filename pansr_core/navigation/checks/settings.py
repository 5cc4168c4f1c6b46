"""The parameters of the checks on a picture."""

from pydantic import Field

from pansr_core.support.settings import Settings


class CheckSettings(Settings):
    max_age_s: float = Field(
        1.0, ge=0.05, le=3600, description="A result older than this is not steered by."
    )
    frozen_after_s: float = Field(
        1.0, ge=0, le=3600, description="A picture unchanged for this long is frozen; 0 is never."
    )
    check_water_appearance: bool = Field(
        True,
        description="End beams where water looks covered, smeared, torn or badly exposed.",
    )
