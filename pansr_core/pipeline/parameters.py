"""The node's parameters."""

import re
from typing import Literal

from pydantic import Field, field_validator

from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.model_options import (
    DEVICE_HELP,
    MODEL_HELP,
    PRECISION_HELP,
    SHORT_SIDE_RANGE,
    Precision,
)


class Parameters(NavigationSettings):
    model: str = Field("auto", description=MODEL_HELP)
    device: str = Field("auto", description=DEVICE_HELP)
    precision: Precision = Field("auto", description=PRECISION_HELP)
    short_side: int = Field(
        0, ge=0, le=SHORT_SIDE_RANGE[1], description="Of the network's input; 0 is the model's own."
    )
    image_transport: Literal["raw", "compressed"] = Field(
        "raw", description="raw reads the image topic, compressed its /compressed topic."
    )
    min_confidence: float = Field(
        -1.0,
        ge=-1,
        le=1,
        description="Less confident obstacles are dropped; -1 is the model's own.",
    )
    max_rate_hz: float = Field(
        0.0, ge=0, le=1000, description="The most frames to process each second; 0 is no limit."
    )
    # ROS cannot give an empty list a type.
    cameras: tuple[str, ...] = Field(
        ("",), description="Their names, such as [bow, port]; [''] is one camera without a name."
    )
    required: bool = Field(
        True, description="Whether the merged scan stops when a camera is blind."
    )
    stuck_after_s: float = Field(
        0.0, ge=0, le=3600, description="A longer frame ends the process; 0 fits the model's speed."
    )
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager.")

    @field_validator("short_side")
    @classmethod
    def _not_tiny(cls, value: int) -> int:
        if 0 < value < SHORT_SIDE_RANGE[0]:
            raise ValueError(f"must be 0 or at least {SHORT_SIDE_RANGE[0]}")
        return value

    @field_validator("cameras")
    @classmethod
    def _fit_for_topics(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        are_fit = all(re.fullmatch("[a-zA-Z](_?[a-zA-Z0-9])*", name) for name in names)
        if any(names) and not (are_fit and len(set(names)) == len(names)):
            raise ValueError("must be different names of letters, digits and single underscores")
        return names if any(names) else ("",)


# These take effect at once; the others when the node is next activated.
LIVE = {"required", *(n for n, f in Parameters.model_fields.items() if f.annotation is float)}
