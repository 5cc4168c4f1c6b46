"""Mask-conditioned queries: in training, extra queries that start from a pixel of a true thing."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pansr_core.training.targets import Targets, pixel_boxes

_GROUP_SIZE = 25
_BOX_NOISE = 0.4


class Conditioning(NamedTuple):
    """Slots of a picture [N], or of a batch [B, N]. An unused slot has a negative group."""

    groups: np.ndarray
    things: np.ndarray  # which of the picture's things it stands for
    cells: np.ndarray  # where its content comes from, in the proposal heads' flat input
    boxes: np.ndarray  # the thing's box with noise


def draw_conditioning(
    targets: Targets, strides: tuple[int, ...], slots: int, random: Generator
) -> Conditioning:
    groups, things, cells = np.full(slots, -1), np.zeros(slots, int), np.zeros(slots, int)
    boxes = np.full((slots, 4), 0.5, np.float32)
    chosen = random.permutation(len(targets.things.numbers))[: min(_GROUP_SIZE, slots)]
    repeats = slots // max(len(chosen), 1)
    heights, widths = (-(-side // np.array(strides)) for side in targets.indices.shape)
    first_cells = np.cumsum(heights * widths) - heights * widths

    for place, (thing, edges) in enumerate(zip(chosen, pixel_boxes(targets)[chosen], strict=True)):
        left, top, right, bottom = edges
        mask = targets.indices[top:bottom, left:right] == targets.things.numbers[thing]
        rows, columns = np.divmod(random.choice(np.flatnonzero(mask), repeats), right - left)
        own = np.searchsorted(8 * np.array(strides[:-1]), np.hypot(right - left, bottom - top))
        levels = random.integers(max(own - 1, 0), min(own + 2, len(strides)), repeats)
        stride, its = np.array(strides)[levels], slice(place * repeats, (place + 1) * repeats)
        groups[its], things[its] = np.arange(repeats), thing
        cells[its] = first_cells[levels] + (top + rows) // stride * widths[levels]
        cells[its] += (left + columns) // stride
        box = targets.things.boxes[thing]
        reach = _BOX_NOISE * np.concatenate([box[2:] / 2, box[2:]])
        boxes[its] = np.clip(box + random.uniform(-1, 1, (repeats, 4)) * reach, 0, 1)
    return Conditioning(groups, things, cells, boxes)


def visibility(used: Tensor, groups: Tensor) -> Tensor:
    """[B, Q + N, Q + N]: all see the used ordinary queries; extra ones see their own group too."""
    every_group = torch.cat([torch.full_like(used, -2, dtype=groups.dtype), groups], dim=1)
    ordinary = used[:, None].expand(-1, every_group.shape[1], -1)
    return torch.cat([ordinary, every_group[:, :, None] == groups[:, None]], dim=2)
