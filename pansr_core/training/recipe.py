"""A training recipe. The defaults are those of the published ResNet-50 model."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pansr_core.checkpoints.card import SHORT_SIDE_RANGE
from pansr_core.errors import PansrError
from pansr_core.model.inputs import SIZE_MULTIPLE
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.resources import resource
from pansr_core.settings import Settings, apply_overrides, parse_yaml

CropSide = Annotated[int, Field(ge=64, le=4096, multiple_of=SIZE_MULTIPLE)]
Share = Annotated[float, Field(ge=0, le=1)]


class CopyPaste(Settings):
    counts: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = ((0, 0), (1, 5), (6, 10))
    diagonals: tuple[PositiveFloat, ...] = Field((20, 32, 64, 128, 256, 512, 1024), min_length=2)
    least_area: PositiveInt = 256
    most_enlargement: PositiveFloat = 1.2
    shoreline_share: Share = 0  # of objects put on the water's far edge, where real ones crowd
    class_loss: bool = False


class Data(Settings):
    crop: tuple[CropSide, CropSide] = (1024, 1024)  # height, width
    fit: Literal["inside", "cover"] = "inside"  # how a picture meets the crop at scale 1
    scale: tuple[PositiveFloat, PositiveFloat] = (0.5, 2)
    roll_deg: NonNegativeFloat = 0
    colour: Share = 0  # the strength of changes to colour, sharpness and noise
    copy_paste: CopyPaste | None = CopyPaste()
    simulated_share: Share = 0


class Losses(Settings):
    points: int = Field(12544, ge=4)
    conditioned_queries: NonNegativeInt = 100
    # `cells` needs a long run: it makes the loss of a small object tiny.
    proposals_per: Literal["cells", "objects"] = "cells"
    centre_weight: NonNegativeFloat = 5
    objectness_weight: NonNegativeFloat = 5
    regression_weight: NonNegativeFloat = 5


class Optimiser(Settings):
    learning_rate: PositiveFloat = 1e-4
    backbone_factor: NonNegativeFloat = 0.1
    weight_decay: NonNegativeFloat = 0.05
    clip_norm: PositiveFloat = 0.01
    warmup_steps: NonNegativeInt = 0
    schedule: Literal["steps", "cosine"] = "steps"
    average_decay: Share = 0  # of the moving average that is validated and saved; 0 is none


class Recipe(Settings):
    name: str = "pansr"
    training_data: str = ""  # in words, for the checkpoint's card
    network: PanSRConfig = PanSRConfig()
    pretrained_backbone: bool = True
    short_side: int = Field(1024, ge=SHORT_SIDE_RANGE[0], le=SHORT_SIDE_RANGE[1])
    min_confidence: Share = 0
    nms_iou: float = Field(0.75, gt=0, le=1)
    steps: PositiveInt = 90_000
    batch_size: PositiveInt = 8
    seed: NonNegativeInt = 0
    data: Data = Data()
    losses: Losses = Losses()
    optimiser: Optimiser = Optimiser()
    workers: NonNegativeInt | None = None  # processes that load data; None fits the machine
    save_every: PositiveInt = 500
    validate_every: PositiveInt = 5000


def load_recipe(path: Path, overrides: list[str]) -> Recipe:
    """`path` may be a bundled recipe's name. `overrides` are like `steps=100`."""
    if not path.is_file():
        bundled = {file.stem: file for file in sorted(resource("config/train").glob("*.yaml"))}
        if path.stem not in bundled or path.parent not in (Path(), Path("config/train")):
            raise PansrError(f"no recipe {path}; the bundled ones are {', '.join(bundled)}")
        path = bundled[path.stem]
    values = parse_yaml(path.read_bytes(), path)
    if not isinstance(values, dict):
        raise PansrError(f"{path} is not a recipe: expected 'name: value' lines")
    apply_overrides(values, overrides)
    return Recipe.parse(values, path)
