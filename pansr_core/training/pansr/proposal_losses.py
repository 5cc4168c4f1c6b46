"""Targets and losses for the proposal heads' centre, objectness and regression maps."""

import math

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import sigmoid_focal_loss

from pansr_core.kernels.levels import cell_counts
from pansr_core.model.pansr.proposals import ProposalMaps
from pansr_core.training.objective import to_device
from pansr_core.training.pansr.loss_config import Losses
from pansr_core.training.targets import IGNORED, Targets, pixel_boxes

# The channels of a target map.
_CENTRE, _OBJECT, _IS_KNOWN, _IS_TAUGHT, _COUNT = range(5)
_REGRESSION = slice(5, 9)
_PICTURES_SUMMED = 2  # the authors sum over one of their GPUs' pictures, and average the GPUs
_PEAK_REACH = 6  # cells; the peak is below 1e-7 beyond


def _diagonal_range(stride: int, strides: tuple[int, ...]) -> tuple[float, float]:
    """Of the things that a level answers for. The finest and coarsest levels take all the rest."""
    least_px = 4 * stride if stride > strides[0] else 0
    most_px = 16 * stride if stride < strides[-1] else np.inf
    return least_px, most_px


def proposal_targets(targets: Targets, strides: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """[cells of all levels, channels] in float32, and each level's objects and object cells."""
    corners = pixel_boxes(targets)
    levels = [_level_targets(targets, corners, s, _diagonal_range(s, strides)) for s in strides]
    counts = [[level[..., channel].sum() for level in levels] for channel in (_COUNT, _OBJECT)]
    return np.concatenate([level.reshape(-1, level.shape[2]) for level in levels]), np.array(counts)


def _level_targets(
    targets: Targets, corners: np.ndarray, stride: int, diagonals: tuple[float, float]
) -> np.ndarray:
    index = targets.indices
    height_px, width_px = index.shape
    height = math.ceil(height_px / stride)
    width = math.ceil(width_px / stride)
    maps = np.zeros((height, width, _REGRESSION.stop), np.float32)
    is_known = index[np.ix_(_middles(height_px, stride), _middles(width_px, stride))] != IGNORED
    maps[..., _IS_KNOWN] = is_known
    maps[..., _IS_TAUGHT] = is_known

    for number, (left, top, right, bottom) in zip(
        targets.things.numbers, corners.tolist(), strict=True
    ):
        first_row = top // stride
        first_column = left // stride
        mask = index[first_row * stride : bottom, first_column * stride : right] == number
        for axis in (0, 1):
            mask = np.add.reduceat(mask, range(0, mask.shape[axis], stride), axis, dtype=np.int32)
        rows, columns = np.nonzero(mask > stride**2 / 2)
        rows = rows + first_row
        columns = columns + first_column
        is_answered = diagonals[0] < np.hypot(right - left, bottom - top) < diagonals[1]
        maps[rows, columns, _IS_TAUGHT] = is_answered
        if not is_answered:
            continue
        x = (left + right) / 2 / stride
        y = (top + bottom) / 2 / stride
        box = (x - columns, y - rows, (right - left) / stride, (bottom - top) / stride)
        maps[rows, columns, _OBJECT] = 1
        maps[rows, columns, _REGRESSION] = np.stack(np.broadcast_arrays(*box), axis=1)
        maps[int(y), int(x), _COUNT] += 1
        down = _peak_span(y, height)
        across = _peak_span(x, width)
        rows, columns = np.ogrid[down, across]
        peak = maps[down, across, _CENTRE]
        np.maximum(peak, np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 2), out=peak)
    return maps


def _middles(size_px: int, stride: int) -> np.ndarray:
    """The pixel in the middle of each cell along one axis."""
    return np.minimum(np.arange(0, size_px, stride) + stride // 2, size_px - 1)


def _peak_span(middle: float, cells: int) -> slice:
    return slice(max(0, int(middle) - _PEAK_REACH), min(cells, int(middle) + _PEAK_REACH + 1))


def proposal_losses(
    maps: ProposalMaps, targets: Tensor, pictures: float, counts: np.ndarray, config: Losses
) -> dict[str, Tensor]:
    """Each loss [level], with its weight. `pictures` and `counts` are the whole step's."""
    is_object = targets[..., _OBJECT]
    per_cell = [
        sigmoid_focal_loss(maps.centre_logits, targets[..., _CENTRE]) * targets[..., _IS_KNOWN],
        sigmoid_focal_loss(maps.objectness_logits, is_object) * targets[..., _IS_TAUGHT],
        (maps.regression - targets[..., _REGRESSION]).abs().sum(-1) * is_object,
    ]
    levels = torch.stack(per_cell).sum(1).split(cell_counts(maps.sizes), dim=1)
    sums = torch.stack([level.sum(1) for level in levels], dim=1)
    if config.proposals_per == "cells":
        divisors = np.array(cell_counts(maps.sizes)) * pictures / _PICTURES_SUMMED
    else:  # at least one for each picture, so that a level that rarely has any does not dominate
        divisors = np.maximum(counts.reshape(2, -1)[[0, 1, 1]], pictures)
    centre, objectness, regression = sums / to_device(divisors.astype(np.float32), sums.device)
    return {
        "centre": config.centre_weight * centre,
        "objectness": config.objectness_weight * objectness,
        "regression": config.regression_weight * regression,
    }
