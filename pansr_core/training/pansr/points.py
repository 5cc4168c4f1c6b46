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
    parts = torch.from_numpy(drawn).split(sizes, 1)
    return Points._make(part.contiguous() for part in parts)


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
    columns = _neighbours(points[..., 0], width)
    shares = []
    ignored = []
    for row, row_share in _neighbours(points[..., 1], height):
        start = (images.int() * height + row) * width
        for column, column_share in columns:
            found = index.flatten().index_select(0, (start + column).flatten()).view_as(start)
            shares.append(torch.where(found == numbers, row_share * column_share, 0))
            ignored.append(found == IGNORED)
    return sum(shares[1:], shares[0]), torch.stack(ignored).any(0)


def _neighbours(fractions: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """The two pixels round each position on an axis, and their shares. One outside has none."""
    position = fractions * size - 0.5
    floor = position.floor()
    share = position - floor
    before = floor.int()
    after = before + 1
    return [
        (before.clamp_min(0), torch.where(before >= 0, 1 - share, 0)),
        (after.clamp_max(size - 1), torch.where(after < size, share, 0)),
    ]
