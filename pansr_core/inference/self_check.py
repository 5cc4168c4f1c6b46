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
from pansr_core.kernels.mask_candidates import MASK_STRIDE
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
    """A network's input [1, 3, height, width], made from a picture with obstacles in it."""
    return network_input(torch.from_numpy(read_picture(_PROBE)), size).to(device)


def check_finite(plain_prediction: Prediction) -> None:
    if not plain_prediction.checksum.isfinite():
        raise ModelError("the network's output is not finite: the weights are damaged")


def check_prediction(expected: Prediction, found: Prediction, rules: MergeRules, what: str) -> None:
    """Raises a ModelError that starts with `what` unless the network and the merge both agree."""
    check_finite(expected)
    if not found.checksum.isfinite():
        raise ModelError(f"{what}: the network's output is not finite")
    expected_features = expected.mask_features.float().cpu()
    found_features = found.mask_features.float().cpu()
    error = float((found_features - expected_features).norm() / expected_features.norm())
    if not error <= _MOST_FEATURE_ERROR:
        raise ModelError(f"{what}: the mask features differ by {error:.1%}")
    for kind in rules.network.query_kinds:
        changed, count = _changed_queries(expected, found, kind)
        if changed > 1 + _MOST_CHANGED_QUERIES * count:
            raise ModelError(f"{what}: {changed} of {count} queries differ")

    size = (MASK_STRIDE * found_features.shape[2], MASK_STRIDE * found_features.shape[3])
    with plain():
        plain_labels = merge(found, rules, size, size)
    tuned_labels = merge(found, rules, size, size)
    if not agreement(plain_labels, tuned_labels).is_close:
        raise ModelError(f"{what}: the merged labels differ")


def _changed_queries(expected: Prediction, found: Prediction, kind: slice) -> tuple[int, int]:
    """How many of the used queries have no twin, in any order, and how many there are."""

    def of_kind(field: Tensor) -> Tensor:
        return field[0, kind].float().cpu()

    scores = of_kind(expected.class_logits).sigmoid()
    embeddings = of_kind(expected.mask_embeddings)
    lengths = embeddings.norm(dim=1, keepdim=True)
    errors = [
        torch.cdist(scores, of_kind(found.class_logits).sigmoid(), p=torch.inf),
        torch.cdist(embeddings, of_kind(found.mask_embeddings)) / lengths,
    ]
    if expected.boxes is not None and found.boxes is not None:
        errors.append(torch.cdist(of_kind(expected.boxes), of_kind(found.boxes), p=torch.inf))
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
    is_same_box = box_iou(_boxes_xyxy(first), _boxes_xyxy(second)).numpy() > _SAME_BOX_IOU
    is_same_class = _class_ids(first)[:, None] == _class_ids(second)
    are_twins = is_same_box & is_same_class
    has_twin = np.concatenate([are_twins.any(1), are_twins.any(0)])
    lone = [
        obstacle
        for obstacle, is_paired in zip(first.obstacles + second.obstacles, has_twin, strict=True)
        if not is_paired
        and obstacle.area_px > 0
        and obstacle.confidence > min_confidence + _DOUBTFUL_MARGIN
    ]
    return Agreement(float((first.semantic == second.semantic).mean()), len(lone))


def _boxes_xyxy(segmentation: Segmentation) -> Tensor:
    return torch.tensor([obstacle.box_xyxy for obstacle in segmentation.obstacles]).view(-1, 4)


def _class_ids(segmentation: Segmentation) -> np.ndarray:
    return np.array([obstacle.category.id for obstacle in segmentation.obstacles])
