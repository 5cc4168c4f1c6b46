"""Box arithmetic on (cx, cy, w, h), which broadcasts."""

import torch
from torch import Tensor


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU. torchvision's wait for the device, and do not broadcast."""
    gap = (first[..., :2] - second[..., :2]).abs()
    first_size = first[..., 2:]
    second_size = second[..., 2:]
    mean_size = (first_size + second_size) / 2
    smaller = torch.minimum(first_size, second_size)
    larger = torch.maximum(first_size, second_size)
    intersection = _area(torch.minimum(mean_size - gap, smaller).clamp_min(0))
    hull = _area(torch.maximum(mean_size + gap, larger))
    union = _area(first_size) + _area(second_size) - intersection
    iou = intersection / union
    return iou, iou - (hull - union) / hull
