"""Compares a fast way of running a model with the plain float32 one."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_iou

from pansr_core.errors import ModelError
from pansr_core.inference.resize import network_input
from pansr_core.kernels.dispatch import plain
from pansr_core.kernels.ownership import MASK_STRIDE
from pansr_core.model.architectures import merge
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.pictures import read_picture

_PROBE = Path(__file__).with_name("probe.jpg")  # a frame of the simulated harbour
_MOST_FEATURE_ERROR = 0.03
_MOST_QUERY_ERROR = 0.1
# Rounding decides whether a faint peak becomes a proposal, so some queries may have no twin.
_MOST_CHANGED_QUERIES = 0.2
_LEAST_SAME_PIXELS = 0.995
_SAME_BOX_IOU = 0.8
_DOUBTFUL_MARGIN = 0.05


def probe_images(device: torch.device, size: tuple[int, int] = (256, 352)) -> Tensor:
    return network_input(torch.from_numpy(read_picture(_PROBE)), size).to(device)


def check_prediction(expected: Prediction, found: Prediction, rules: MergeRules, what: str) -> None:
    """Raises a ModelError that starts with `what` unless the network and the merge both agree."""
    if not expected.checksum.isfinite():
        raise ModelError("the network's output is not finite: the weights are damaged")
    first, second = (prediction.mask_features.float().cpu() for prediction in (expected, found))
    error = float((second - first).norm() / first.norm())
    if not (error <= _MOST_FEATURE_ERROR and found.checksum.isfinite()):
        raise ModelError(f"{what}: the mask features differ by {error:.1%}, or are not all finite")
    for kind in rules.network.query_kinds:
        changed, count = _changed_queries(expected, found, kind)
        if changed > 1 + _MOST_CHANGED_QUERIES * count:
            raise ModelError(f"{what}: {changed} of {count} queries differ")

    height, width = (MASK_STRIDE * cells for cells in first.shape[2:])
    with plain():
        labels = merge(found, rules, (height, width), (height, width))
    if not agreement(labels, merge(found, rules, (height, width), (height, width))).is_close:
        raise ModelError(f"{what}: the merged labels differ")


def _changed_queries(expected: Prediction, found: Prediction, kind: slice) -> tuple[int, int]:
    """How many of the used queries have no twin, in any order, and how many there are."""
    (scores, boxes, embeddings), theirs = (
        [
            field[0, kind].float().cpu()
            for field in (p.class_logits.sigmoid(), p.boxes, p.mask_embeddings)
        ]
        for p in (expected, found)
    )
    errors = (
        torch.cdist(scores, theirs[0], p=torch.inf),
        torch.cdist(boxes, theirs[1], p=torch.inf),
        torch.cdist(embeddings, theirs[2]) / embeddings.norm(dim=1, keepdim=True),
    )
    is_used = scores.any(1)
    has_twin = (torch.stack(errors) <= _MOST_QUERY_ERROR).all(0).any(1)
    return int((is_used & ~has_twin).sum()), int(is_used.sum())


class Agreement(NamedTuple):
    same_pixels: float  # the share with the same class
    lone_obstacles: int  # found by only one side

    @property
    def is_close(self) -> bool:
        return self.same_pixels >= _LEAST_SAME_PIXELS and not self.lone_obstacles


def agreement(first: Segmentation, second: Segmentation, min_confidence: float = 0) -> Agreement:
    """An obstacle just above `min_confidence` may be missing on the other side."""
    sides = (first.obstacles, second.obstacles)
    boxes = [torch.tensor([o.box_xyxy for o in side]).view(-1, 4) for side in sides]
    classes = [np.array([o.category.id for o in side]) for side in sides]
    twins = (box_iou(*boxes).numpy() > _SAME_BOX_IOU) & (classes[0][:, None] == classes[1])
    lone = sum(
        not has_twin
        and obstacle.area_px > 0
        and obstacle.confidence > min_confidence + _DOUBTFUL_MARGIN
        for side, axis in zip(sides, (1, 0), strict=True)
        for obstacle, has_twin in zip(side, twins.any(axis), strict=True)
    )
    return Agreement(float((first.semantic == second.semantic).mean()), lone)
