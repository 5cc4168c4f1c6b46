"""The node's parameters."""

import difflib
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, field_validator

from pansr_core.checkpoints.card import SHORT_SIDE_RANGE
from pansr_core.navigation.settings import NavigationSettings

# These take effect at once; the others when the node is next activated.
LIVE = {
    "min_confidence",
    "max_rate_hz",
    "water_z",
    "time_offset_s",
    "attitude_error_deg",
    "fixed_attitude_error_deg",
    "min_range_m",
    "max_range_m",
    "max_age_s",
    "frozen_after_s",
    "track_memory_s",
}


class Parameters(NavigationSettings):
    model: str = Field(
        "auto",
        description="auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder. "
        "auto is lars-r50 on a GPU and lite otherwise.",
    )
    device: str = Field(
        "auto", description="auto, cpu, cuda or cuda:N; for ONNX models also tensorrt."
    )
    precision: Literal["auto", "float16", "float32", "plain"] = Field(
        "auto", description="auto (float16 on a GPU), float16, float32, or plain (untuned)."
    )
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
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager.")

    @field_validator("short_side")
    @classmethod
    def _not_tiny(cls, value: int) -> int:
        if 0 < value < SHORT_SIDE_RANGE[0]:
            raise ValueError(f"must be 0 or at least {SHORT_SIDE_RANGE[0]}")
        return value

    @classmethod
    def among(cls, values: dict[str, Any], warn: Callable[[str], object]) -> "Parameters":
        """A file may hold other nodes' parameters under /**, so only near misses are errors."""
        names = list(cls.model_fields)
        foreign = [
            name for name in values if not difflib.get_close_matches(str(name), names, cutoff=0.8)
        ]
        for name in foreign:
            warn(f"ignoring the unknown parameter '{name}'")
        return cls.parse(
            {n: value for n, value in values.items() if n not in foreign}, "parameters"
        )
