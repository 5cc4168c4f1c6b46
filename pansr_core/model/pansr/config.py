"""The shape of a PanSR network. The defaults are the published ResNet-50 model."""

from typing import Literal

from pydantic import model_validator

from pansr_core.model.contract import ArchitectureConfig, Count, Depth

STRIDES = (4, 8, 16, 32, 64)


class PanSRConfig(ArchitectureConfig):
    architecture: Literal["pansr"] = "pansr"
    backbone: str = "resnet50"
    width: Count = 256
    heads: Depth = 8
    points: Depth = 4
    hidden_width: Count = 2048
    norm_groups: Count = 32
    encoder_layers: Depth = 6
    encoder_stride: Literal[4, 8, 16] = 8  # the encoder's finest level; its coarsest is 64
    tower_width: Count = 256
    tower_depth: Depth = 3
    regression_scale: float | None = None  # its first value; None is 1024 / stride
    proposals: Count = 250
    stuff_queries: Count = 50
    decoder_layers: Depth = 9
    # The first of each is the paper's method; the others are its ablations.
    queries: Literal["object_centric", "top_k", "learned"] = "object_centric"
    masks: Literal["relaxed", "strict", "global"] = "relaxed"

    @property
    def query_kinds(self) -> tuple[slice, ...]:
        """Stuff, then things."""
        return slice(self.stuff_queries), slice(self.stuff_queries, None)

    @property
    def encoder_strides(self) -> tuple[int, ...]:
        return tuple(stride for stride in STRIDES if stride >= self.encoder_stride)

    @property
    def proposal_strides(self) -> tuple[int, ...]:
        """The encoder's levels, and stride 4 for object-centric proposals."""
        finest = 4 if self.queries == "object_centric" else self.encoder_stride
        return tuple(sorted({finest, *self.encoder_strides}))

    @model_validator(mode="after")
    def _check_divisors(self) -> "PanSRConfig":
        if any(self.width % divisor for divisor in (4, self.heads, self.norm_groups)):
            raise ValueError("width must be a multiple of 4, of heads and of norm_groups")
        if self.tower_width % self.norm_groups:
            raise ValueError("tower_width must be a multiple of norm_groups")
        return self
