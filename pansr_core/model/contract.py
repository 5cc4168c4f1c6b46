"""What every architecture gives the rest of the package."""

from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from pansr_core.model.backbones import backbone_blocks, position_tables
from pansr_core.structures.classes import Category
from pansr_core.support.settings import Settings

Count = Annotated[int, Field(ge=1, le=8192)]
Depth = Annotated[int, Field(ge=1, le=64)]


class ArchitectureConfig(Settings):
    """A network's shape and its merge's limits: the `network` of a recipe and of a checkpoint."""

    architecture: str  # its name in the table; each subclass makes that the default

    @property
    def query_kinds(self) -> tuple[slice, ...]:
        """The groups of queries within which the order means nothing."""
        return (slice(None),)


class Prediction(NamedTuple):
    """Of Q queries, with fixed shapes. A mask's logits are its embedding times the features."""

    class_logits: Tensor  # [B, Q, 1 + classes], float32; logit 0 is no class
    boxes: Tensor | None  # if any: [B, Q, (cx, cy, w, h)] as float32 fractions of the padded input
    mask_embeddings: Tensor  # [B, Q, D]
    mask_features: Tensor  # [B, D, H/4, W/4]
    checksum: Tensor  # not finite if any result was not


class Network(nn.Module):
    """Maps `normalise_and_pad`'s [B, 3, H, W] to a Prediction, without host synchronisation.

    It is built as `Network(config, classes, pretrained)`.
    """

    config: ArchitectureConfig
    backbone: nn.Module  # what starts from ImageNet, and learns more slowly
    class_head: nn.Linear  # with a bias; one row for each class logit

    def parameters_without_decay(self) -> list[nn.Parameter]:
        """Those that weight decay must spare, besides all norms and embeddings."""
        return position_tables(self.backbone)

    def checkpointed_blocks(self) -> list[nn.Module]:
        """The modules that activation checkpointing runs again. None may lie within another."""
        return backbone_blocks(self.backbone)


class MergeRules(NamedTuple):
    classes: tuple[Category, ...]
    network: ArchitectureConfig
    min_confidence: float = 0.0  # things below it are not reported
    nms_iou: float = 0.75  # for architectures that predict boxes


def checksum(*results: Tensor) -> Tensor:
    """One float32 that is finite only if all their values are."""
    return torch.stack([result.sum(dtype=torch.float32) for result in results]).sum()
