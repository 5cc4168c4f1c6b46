"""Matches queries to targets, for every prediction and picture with one transfer to the host."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from pansr_core.kernels.ownership import OUTSIDE_LOGIT
from pansr_core.training.objective import to_device
from pansr_core.training.pansr.boxes import overlaps
from pansr_core.training.pansr.points import sample_maps, sample_targets
from pansr_core.training.targets import NO_TARGET, TargetList

WEIGHTS = {"class": 4, "mask_bce": 5, "mask_dice": 5, "box_l1": 5, "box_giou": 2}
_LEAST_IOU = 0.25
_ADOPTING_IOU = 0.75


class Predictions(NamedTuple):
    """The stuff queries or the thing queries, as each of L predictions has them."""

    class_logits: Tensor  # [B, L, Q, 1 + classes]
    embeddings: Tensor  # [B, L, Q, D]
    used: Tensor  # [B, Q]
    boxes: Tensor | None = None  # [B, L, Q, 4]; stuff has none
    windows: Tensor | None = None  # [B, L, Q, 4], where masks are box-limited


class Matches(NamedTuple):
    """Equally long, ordered by image."""

    images: np.ndarray
    predictions: np.ndarray
    queries: np.ndarray
    targets: np.ndarray


# From each query's target [B, L, Q], or -1, and the box IoUs [B, L, Q, T] to the final targets.
Refinement = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _as_assigned(chosen: np.ndarray, ious: np.ndarray) -> np.ndarray:
    return chosen


def _proposal_aware(chosen: np.ndarray, ious: np.ndarray) -> np.ndarray:
    """Undoes far-fetched matches, and lets several good boxes share a target."""
    chosen_ious = np.take_along_axis(ious, chosen[..., None], 3)[..., 0]
    chosen[chosen_ious <= _LEAST_IOU] = -1
    is_adopted = (chosen < 0) & (ious.max(3) > _ADOPTING_IOU)
    return np.where(is_adopted, ious.argmax(3), chosen)


REFINEMENTS = {"proposal_aware": _proposal_aware, "hungarian": _as_assigned}


@torch.no_grad()
def match(
    kinds: list[tuple[Predictions, TargetList]],
    features: Tensor,
    index: Tensor,
    points: Tensor,
    refine: Refinement,
) -> list[Matches]:
    """For each kind. `features` is [B, D, H/4, W/4], `index` [B, H, W] and `points` [B, P, 2]."""
    sampled = sample_maps(features, points)
    grid = features.shape[2:]
    tables = [
        _costs(predictions, targets, sampled, points, grid, index) for predictions, targets in kinds
    ]
    on_host = torch.cat([table.flatten() for table in tables]).cpu()
    parts = on_host.split([table.numel() for table in tables])
    matches = []
    for part, table, (predictions, targets) in zip(parts, tables, kinds, strict=True):
        refinement = _as_assigned if predictions.boxes is None else refine
        matches.append(_assign(part.view_as(table).numpy(), targets, refinement))
    return matches


def _costs(
    predictions: Predictions,
    targets: TargetList,
    features: Tensor,
    points: Tensor,
    grid: torch.Size,
    index: Tensor,
) -> Tensor:
    """[(cost, box IoU), B, L, Q, T]. An unused query's IoU is -1."""
    device = features.device
    batch, layers, queries, _ = predictions.class_logits.shape
    wanted_logits = to_device(targets.logits, device)[:, None, None].expand(-1, layers, queries, -1)
    logit = predictions.class_logits.gather(3, wanted_logits)
    p = logit.sigmoid()
    focal_if_matched = 0.25 * (1 - p) ** 2 * F.softplus(-logit)
    focal_if_unmatched = 0.75 * p**2 * F.softplus(logit)
    cost = WEIGHTS["class"] * (focal_if_matched - focal_if_unmatched)

    images = torch.arange(batch, device=device)[:, None, None]
    numbers = to_device(targets.numbers, device)[..., None]
    wanted, is_hidden = sample_targets(index, images, numbers, points[:, None])
    wanted = wanted.masked_fill(is_hidden, 0).mT
    if predictions.windows is not None:
        x = (points[:, None, :, 0] * grid[1]).int()
        y = (points[:, None, :, 1] * grid[0]).int()
        left, top, right, bottom = predictions.windows.flatten(1, 2)[..., None].unbind(2)
        is_hidden = is_hidden | (x < left) | (x >= right) | (y < top) | (y >= bottom)
    logits = predictions.embeddings.flatten(1, 2) @ features
    logits.masked_fill_(is_hidden, OUTSIDE_LOGIT)
    entropy = (F.softplus(logits).sum(2, keepdim=True) - logits @ wanted) / points.shape[1]
    masks = logits.sigmoid_()
    areas = masks.sum(2, keepdim=True) + wanted.sum(1, keepdim=True)
    dice = 1 - (2 * masks @ wanted + 1) / (areas + 1)
    cost += (WEIGHTS["mask_bce"] * entropy + WEIGHTS["mask_dice"] * dice).view_as(cost)

    iou = torch.zeros_like(cost)
    if predictions.boxes is not None:
        boxes = predictions.boxes[..., None, :]
        wanted_boxes = to_device(targets.boxes, device)[:, None, None]
        iou, _ = overlaps(boxes, wanted_boxes)
        distance = (boxes - wanted_boxes).abs().sum(-1)
        cost += WEIGHTS["box_l1"] * distance - WEIGHTS["box_giou"] * iou
    # A step with a non-finite cost is skipped later, by its gradient; it must not fail here.
    iou = torch.where(predictions.used[:, None, :, None], iou.nan_to_num(0), -1)
    return torch.stack([cost.nan_to_num(1e6, 1e6, -1e6), iou])


def _assign(table: np.ndarray, targets: TargetList, refine: Refinement) -> Matches:
    costs, ious = table
    is_target = targets.numbers != NO_TARGET
    chosen = np.full(costs.shape[:3], -1)
    for image, count in enumerate(is_target.sum(1)):
        used = np.flatnonzero(ious[image, 0, :, 0] >= 0)
        for choice, cost in zip(chosen[image], costs[image][:, used, :count], strict=True):
            rows, columns = linear_sum_assignment(cost)
            choice[used[rows]] = columns
    chosen = refine(chosen, np.where(is_target[:, None, None], ious, 0))
    images, predictions, queries = np.nonzero(chosen >= 0)
    return Matches(images, predictions, queries, chosen[images, predictions, queries])
