"""Box arithmetic on (cx, cy, w, h), which broadcasts."""

import torch
from torch import Tensor


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU. torchvision's wait for the device, and do not broadcast."""
    gap = (first[..., :2] - second[..., :2]).abs()
    sizes = (first[..., 2:], second[..., 2:])
    mean_size = (sizes[0] + sizes[1]) / 2
    shared = _area(torch.minimum(mean_size - gap, torch.minimum(*sizes)).clamp_min(0))
    hull = _area(torch.maximum(mean_size + gap, torch.maximum(*sizes)))
    union = _area(sizes[0]) + _area(sizes[1]) - shared
    return shared / union, shared / union - (hull - union) / hull
