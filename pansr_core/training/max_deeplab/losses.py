"""MaX-DeepLab's matching and losses. Pixels are flat, at stride 4; each loss is [B]."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from pansr_core.training.objective import to_device

_MATCHED_WEIGHT = 0.75
_TEMPERATURE = 0.3
_TINY = 1e-5


def dice_table(masks: Tensor, targets: Tensor) -> Tensor:
    """masks [B, N, pixels] and targets [B, T, pixels] -> [B, N, T]."""
    sizes = masks.sum(2, keepdim=True) + targets.sum(2)[:, None]
    return 2 * (masks @ targets.mT) / (sizes + _TINY)


@torch.no_grad()
def match(similarity: Tensor, is_target: Tensor) -> Tensor:
    """[B, N, T], true for the pairs with the greatest total. Targets beyond N stay unmatched."""
    # A step with a non-finite similarity is skipped later, by its gradient.
    tables = torch.where(is_target[:, None], similarity.nan_to_num(0, 0, 0), -1).cpu().numpy()
    pairs = np.zeros(tables.shape, bool)
    for chosen, table in zip(pairs, tables, strict=True):
        real = np.flatnonzero(table[0] >= 0)
        slots, columns = linear_sum_assignment(table[:, real], maximize=True)
        chosen[slots, real[columns]] = True
    return to_device(pairs, similarity.device)


def pq_style_loss(
    log_classes: Tensor, log_no_object: Tensor, dice: Tensor, pairs: Tensor
) -> Tensor:
    """`log_classes` [B, N, T] is each slot's log-probability of each target's class.

    Class and mask weigh each other, as constants: neither counts until the other is right.
    """
    matched = -dice.detach() * log_classes + log_classes.detach().exp() * (1 - dice)
    matched = torch.where(pairs, matched, 0).sum(2)
    unmatched = torch.where(pairs.any(2), 0, -log_no_object)
    return (_MATCHED_WEIGHT * matched + (1 - _MATCHED_WEIGHT) * unmatched).mean(1)


def pixel_cross_entropy(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    """The mean over the pixels that `targets` [B, C, pixels] gives a label."""
    return -(log_probabilities * targets).sum((1, 2)) / targets.sum((1, 2)).clamp_min(1)


def discrimination_loss(features: Tensor, targets: Tensor, is_target: Tensor) -> Tensor:
    """Each pixel's unit embedding [B, D, pixels] must pick out its own mask's mean embedding."""
    means = F.normalize(targets @ features.mT, dim=2)
    logits = (means @ features / _TEMPERATURE).masked_fill(~is_target[..., None], -1e4)
    return pixel_cross_entropy(logits.log_softmax(1), targets)
