"""A training recipe. The defaults are those of the published ResNet-50 model."""

from typing import Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
)

from pansr_core.model.architectures import DEFAULT_NETWORK, NetworkConfig
from pansr_core.structures.model_options import SHORT_SIDE_RANGE
from pansr_core.support.settings import Settings
from pansr_core.training.class_config import Classes
from pansr_core.training.data_config import Data, Share
from pansr_core.training.objectives import OBJECTIVES


class Optimiser(Settings):
    learning_rate: PositiveFloat = 1e-4
    backbone_factor: NonNegativeFloat = 0.1
    weight_decay: NonNegativeFloat = 0.05
    clip_norm: PositiveFloat = 0.01
    warmup_steps: NonNegativeInt = 0
    schedule: Literal["steps", "cosine"] = "steps"
    average_decay: Share = 0  # of the moving average that is validated and saved; 0 is none
    frozen_batch_norm: bool = False  # for fine-tuning with small batches


class Recipe(Settings):
    name: str = "pansr"
    training_data: str = ""  # in words, for the checkpoint's card
    network: NetworkConfig = DEFAULT_NETWORK
    start_from: str | None = None  # a model to fine-tune
    pretrained_backbone: bool = True
    short_side: int = Field(1024, ge=SHORT_SIDE_RANGE[0], le=SHORT_SIDE_RANGE[1])
    min_confidence: Share = 0
    nms_iou: float = Field(0.75, gt=0, le=1)
    steps: PositiveInt = 90_000
    batch_size: PositiveInt = 8  # of a whole step, over all processes
    micro_batch_size: PositiveInt | None = None  # the most pictures that a process takes at once
    checkpoint_activations: bool = False
    mixed_precision: bool = True  # bfloat16, on a GPU
    seed: NonNegativeInt = 0
    classes: Classes = Classes()
    data: Data = Data()
    losses: SerializeAsAny[Settings] = Field({}, validate_default=True)  # type: ignore[assignment]
    optimiser: Optimiser = Optimiser()
    workers: NonNegativeInt | None = None  # processes that load data; None fits the machine
    save_every: PositiveInt = 500
    validate_every: PositiveInt = 5000

    @field_validator("losses", mode="before")
    @classmethod
    def _of_the_architecture(cls, values: Any, info: ValidationInfo) -> Any:
        if "network" not in info.data:  # which has its own error
            return Settings()
        return OBJECTIVES[info.data["network"].architecture].LossConfig.model_validate(values)
