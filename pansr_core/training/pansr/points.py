"""Masks are compared at sampled points only, given as (x, y) fractions of the picture."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from pansr_core.training.targets import IGNORED

_CANDIDATES_PER_POINT = 3
_UNCERTAIN_SHARE = 0.75


class Points(NamedTuple):
    """Each is [B, n, 2], uniformly random, and shared by all masks of a picture."""

    for_matching: Tensor
    candidates: Tensor  # of which each mask's loss takes its least certain ones
    fresh: Tensor  # which every mask's loss takes


def draw_points(count: int, randoms: list[Generator]) -> Points:
    sizes = [count, _CANDIDATES_PER_POINT * count, count - int(_UNCERTAIN_SHARE * count)]
    drawn = np.stack([random.random((sum(sizes), 2), np.float32) for random in randoms])
    return Points(*(part.contiguous() for part in torch.from_numpy(drawn).split(sizes, 1)))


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
        share = position - before
        before = before.int()
        first = (before.clamp_min(0), (1 - share) * (before >= 0))
        axes.append((first, ((before + 1).clamp_max(size - 1), share * (before < size - 1))))
    shares = []
    ignored = []
    for row, row_share in axes[1]:
        start = (images.int() * height + row) * width
        for column, column_share in axes[0]:
            found = index.flatten().index_select(0, (start + column).flatten()).view_as(start)
            shares.append((found == numbers) * (row_share * column_share))
            ignored.append(found == IGNORED)
    return sum(shares[1:], shares[0]), torch.stack(ignored).any(0)
