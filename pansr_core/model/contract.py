"""What every architecture gives the rest of the package."""

from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from pansr_core.structures.classes import Category

Count = Annotated[int, Field(ge=1, le=8192)]
Depth = Annotated[int, Field(ge=1, le=64)]


class Prediction(NamedTuple):
    """Of Q queries, with fixed shapes. A mask's logits are its embedding times the features."""

    class_logits: Tensor  # [B, Q, 1 + classes], float32; logit 0 is no class
    boxes: Tensor  # [B, Q, (cx, cy, w, h)] as float32 fractions of the padded input
    mask_embeddings: Tensor  # [B, Q, D]
    mask_features: Tensor  # [B, D, H/4, W/4]
    checksum: Tensor  # not finite if any result was not


class Network(nn.Module):
    """Maps `normalise_and_pad`'s [B, 3, H, W] to a Prediction, without host synchronisation."""

    backbone: nn.Module  # what starts from ImageNet, and learns more slowly
    class_head: nn.Linear  # one row for each class logit


class MergeRules(NamedTuple):
    classes: tuple[Category, ...]
    network: Any  # the architecture's own configuration
    min_confidence: float = 0.0  # things below it are not reported
    nms_iou: float = 0.75  # for architectures that predict boxes


def checksum(*results: Tensor) -> Tensor:
    return torch.stack([result.sum(dtype=torch.float32) for result in results]).sum()
