"""A PanSR recipe's `losses`. The defaults are those of the published models."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from pansr_core.support.settings import Settings


class Losses(Settings):
    points: int = Field(12544, ge=4)
    conditioned_queries: NonNegativeInt = 100  # how many extra queries; 0 is an ablation
    # The first of each is the paper's method; the other is its ablation.
    extra_queries: Literal["mask_conditioned", "label_noise"] = "mask_conditioned"
    matching: Literal["proposal_aware", "hungarian"] = "proposal_aware"
    # `cells` needs a long run: it makes the loss of a small object tiny.
    proposals_per: Literal["cells", "objects"] = "cells"
    centre_weight: NonNegativeFloat = 5
    objectness_weight: NonNegativeFloat = 5
    regression_weight: NonNegativeFloat = 5
    water_weight: NonNegativeFloat = 0  # of the loss on the whole water mask
    false_water_cost: NonNegativeFloat = 2  # in that loss, where missed water costs 1
    spare_mask_weight: NonNegativeFloat = 0  # of the loss on unmatched stuff queries' masks
