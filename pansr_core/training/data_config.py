"""A recipe's `data` section: how samples are drawn and augmented."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pansr_core.model.inputs import SIZE_MULTIPLE
from pansr_core.support.settings import Settings

CropSide = Annotated[int, Field(ge=64, le=4096, multiple_of=SIZE_MULTIPLE)]
Share = Annotated[float, Field(ge=0, le=1)]


class CopyPaste(Settings):
    counts: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = ((0, 0), (1, 5), (6, 10))
    diagonals: tuple[PositiveFloat, ...] = Field((20, 32, 64, 128, 256, 512, 1024), min_length=2)
    least_area: PositiveInt = 256
    most_enlargement: PositiveFloat = 1.2
    shoreline_share: Share = 0  # of objects put on the water's far edge, where real ones crowd
    class_loss: bool = False
    buoy_share: Share = 0  # of objects that are buoys for certain, half of them drawn ones
    line_share: Share = 0  # of buoys that start a line of their like; needs `buoy_share`
    repaint_share: Share = 0  # of real objects that get another paint
    reflection_share: Share = 0

    @model_validator(mode="after")
    def _check_ranges(self) -> "CopyPaste":
        if not self.counts or any(least > most for least, most in self.counts):
            raise ValueError("counts must be one or more [least, most] pairs")
        return self


class Weather(Settings):
    """The share of samples that get each effect."""

    haze: Share = 0
    night: Share = 0
    glare: Share = 0
    rain: Share = 0
    poor_video: Share = 0


class Data(Settings):
    crop: tuple[CropSide, CropSide] = (1024, 1024)  # height, width
    fit: Literal["inside", "cover"] = "inside"  # how a picture meets the crop at scale 1
    scale: tuple[PositiveFloat, PositiveFloat] = (0.5, 2)
    roll_deg: NonNegativeFloat = 0
    colour: Share = 0  # the strength of changes to colour, sharpness and noise
    copy_paste: CopyPaste | None = CopyPaste()
    simulated_share: Share = 0
    other_water_share: Share = 0  # of samples whose water is made muddy, calm or mirroring
    occluder_share: Share = 0  # of samples that get a wall, a pontoon or piles
    weather: Weather = Weather()
    # How often pictures are drawn, by the start of their name or by `data_set_folder/`.
    source_weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = Field({})
