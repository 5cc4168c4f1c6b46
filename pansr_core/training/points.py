"""Masks are compared at sampled points only, given as (x, y) fractions of the picture."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.training.targets import IGNORED


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device's queue."""
    return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)


def sample_maps(maps: Tensor, points: Tensor) -> Tensor:
    """maps [N, C, H, W], points [N, P, 2] -> [N, C, P], bilinear."""
    return F.grid_sample(maps, 2 * points[:, None] - 1, align_corners=False)[:, :, 0]


def sample_targets(
    index: Tensor, images: Tensor, numbers: Tensor, points: Tensor
) -> tuple[Tensor, Tensor]:
    """Bilinear samples of the masks `index[images] == numbers`, and where a point is ignored.

    `images`, `numbers` and `points[..., 0]` broadcast. No mask is ever made.
    """
    _, height, width = index.shape
    axes = []
    for axis, size in enumerate((width, height)):
        position = points[..., axis] * size - 0.5
        before = position.floor()
        share, before = position - before, before.int()
        first = (before.clamp_min(0), (1 - share) * (before >= 0))
        axes.append((first, ((before + 1).clamp_max(size - 1), share * (before < size - 1))))
    shares, ignored = [], []
    for row, row_share in axes[1]:
        start = (images.int() * height + row) * width
        for column, column_share in axes[0]:
            found = index.flatten().index_select(0, (start + column).flatten()).view_as(start)
            shares.append((found == numbers) * (row_share * column_share))
            ignored.append(found == IGNORED)
    return sum(shares[1:], shares[0]), torch.stack(ignored).any(0)
