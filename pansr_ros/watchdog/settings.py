"""The watchdog's parameters."""

from typing import Literal

from pydantic import Field

from pansr_core.support.settings import Settings


class WatchdogSettings(Settings):
    stop_by: Literal["mavros", "twist_mux"] = Field(
        "mavros", description="mavros commands a hold; twist_mux publishes a lock on ~/lock."
    )
    timeout_s: float = Field(
        1.0, ge=0.3, le=60, description="How long health may be false or silent."
    )
    hold_mode: str = Field("HOLD", min_length=1, description="The autopilot's mode that stops.")
    autonomous_modes: tuple[str, ...] = Field(
        ("AUTO", "GUIDED", "RTL", "SMART_RTL", "FOLLOW", "CIRCLE", "DOCK"),
        description="The modes in which a hold is commanded. In any other, a person is steering.",
    )
