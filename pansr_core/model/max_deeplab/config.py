"""The shape of a MaX-DeepLab network. The defaults are MaX-DeepLab-S."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, model_validator

from pansr_core.model.contract import ArchitectureConfig, Count, Depth
from pansr_core.support.settings import Settings

ATTENTION_STRIDE = 16  # finer stages are convolutional


class Stage(Settings):
    """Fuses the map before it with earlier ones of its stride, then runs residual blocks."""

    stride: Literal[2, 4, 8, 16]
    width: Count = Field(multiple_of=8)
    blocks: Depth
    dual_path: bool = False  # whether each block is followed by an exchange with the memory


class Attentions(Settings):
    """The first word names the queries."""

    memory_to_pixel: bool = True
    memory_to_memory: bool = True
    pixel_to_memory: bool = True
    pixel_to_pixel: bool = True  # axial; without it, a 3x3 convolution


class MaXDeepLabConfig(ArchitectureConfig):
    architecture: Literal["max_deeplab"] = "max_deeplab"
    backbone: str | None = "resnet50"  # None is one convolution to stride 2
    backbone_stride: Literal[8, 16, 32] = 8  # its later stages are left out
    stages: tuple[Stage, ...] = Field(
        (
            Stage(stride=16, width=1024, blocks=6),
            Stage(stride=16, width=2048, blocks=4, dual_path=True),
            Stage(stride=8, width=512, blocks=1),
            Stage(stride=4, width=256, blocks=1),
        ),
        min_length=1,
        max_length=64,
    )
    wide: bool = False  # two full-width 3x3 convolutions, and axial attention twice as wide
    attentions: Attentions = Attentions()
    heads: Depth = 8
    reach: Count = 64  # cells; all greater distances share one position term
    slots: Count = 128
    memory_width: Count = 256
    hidden_width: Count = 2048
    mask_width: Count = 128
    drop_path: float = Field(0.2, ge=0, lt=1)
    # The merge's limits. The one for things is the card's min_confidence.
    least_stuff_confidence: float = Field(0.7, ge=0, le=1)
    least_pixel_confidence: float = Field(0.4, gt=0, lt=1)
    least_thing_area: NonNegativeFloat = 100  # pixels of a 641x641 picture
    least_stuff_area: NonNegativeFloat = 1600

    @model_validator(mode="after")
    def _check_stages(self) -> "MaXDeepLabConfig":
        if self.stages[-1].stride != 4 or not any(stage.dual_path for stage in self.stages):
            raise ValueError("the last stage must have stride 4, and some stage a dual path")
        coarse = [stage.width for stage in self.stages if stage.stride == ATTENTION_STRIDE]
        if self.memory_width % (2 * self.heads) or any(w % (4 * self.heads) for w in coarse):
            raise ValueError(
                "2 x heads must divide memory_width, and 4 x heads each width at stride 16"
            )
        if self.slots < 2:
            raise ValueError("there must be at least 2 slots")
        return self
