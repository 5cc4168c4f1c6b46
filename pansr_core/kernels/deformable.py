"""Deformable sampling: each query reads a few bilinear points from every level of a pyramid."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import triton_runs, tuned, tuned_inference
from pansr_core.kernels.levels import LevelSizes, cell_counts, level_table

# Points per block, so that a block's indices and weights stay in the cache.
_CPU_BLOCK_POINTS = 131_072
_VECTOR_LANES = 16  # float32 values in the widest CPU register


def deformable_sample(
    values: Tensor, sizes: LevelSizes, references: Tensor, offsets: Tensor, logits: Tensor
) -> Tensor:
    """The weighted sum of bilinear samples, with zeros outside the maps.

    values      [B, cells, head, channel]
    references  [B, Q, 2] points or [B, Q, 4] boxes (cx, cy, w, h), as float32 fractions
    offsets     [B, Q, head, level, point, xy]: cells from a point, or box size / (2 * points)
    logits      [B, Q, head, level * point], before the softmax
    returns     [B, Q, head * channel]
    """
    if tuned() and triton_runs(values):
        from pansr_core.kernels.deformable_triton import sample_triton

        return sample_triton(values, sizes, references, offsets, logits)
    # The CPU version is for inference: `embedding_bag` has a far slower gradient.
    sample = _sample_cpu if tuned_inference() and values.is_cpu else _sample_plain
    return sample(values, sizes, references, offsets, logits)


def locations(sizes: LevelSizes, references: Tensor, offsets: Tensor) -> Tensor:
    """Where each point lies, as fractions of the picture: [B, Q, head, level, point, xy]."""
    references = references[:, :, None, None, None]
    if references.shape[-1] == 2:
        return references + offsets.float() / level_table(sizes, offsets.device)[:, None, :2]
    return references[..., :2] + offsets.float() * (references[..., 2:] / (2 * offsets.shape[-2]))


def _sample_plain(
    values: Tensor, sizes: LevelSizes, references: Tensor, offsets: Tensor, logits: Tensor
) -> Tensor:
    batch, queries, _, levels, points, _ = offsets.shape
    grids = (2 * locations(sizes, references, offsets) - 1).transpose(1, 2).flatten(0, 1)
    weights = logits.float().softmax(-1).transpose(1, 2).reshape(-1, 1, queries, levels, points)
    maps = values.float().permute(0, 2, 3, 1).flatten(0, 1).split(cell_counts(sizes), dim=2)
    per_level = []
    for level, size in enumerate(sizes):
        level_map = maps[level].unflatten(2, size)
        samples = F.grid_sample(level_map, grids[:, :, level], align_corners=False)
        per_level.append((samples * weights[:, :, :, level]).sum(-1))
    total = sum(per_level[1:], per_level[0])
    return total.reshape(batch, -1, queries).transpose(1, 2).to(values.dtype)


def _sample_cpu(
    values: Tensor, sizes: LevelSizes, references: Tensor, offsets: Tensor, logits: Tensor
) -> Tensor:
    """An `embedding_bag` sums one corner of all of a head's points, without storing the samples."""
    batch, _, heads, levels, points, _ = offsets.shape
    cells = values.shape[1]
    channels = values.shape[3]
    rows = values.float().reshape(-1, channels)
    # Everything below is flat over (head, level, point): long inner loops are what vectorises.
    table = level_table(sizes, values.device).repeat_interleave(points, 0).repeat(heads, 1)
    width, height, first_cell = table.T.contiguous()
    head = torch.arange(heads, dtype=torch.int32).repeat_interleave(levels * points)
    image = torch.arange(batch, dtype=torch.int32)[:, None, None]
    first_row = (image * cells + first_cell) * heads + head

    block = max(1, _CPU_BLOCK_POINTS // (batch * heads * levels * points))
    bag_shape = (-1, levels * points)
    results = []
    for reference, offset, logit in zip(
        references.split(block, 1), offsets.split(block, 1), logits.split(block, 1), strict=True
    ):
        attention = _softmax(logit.float()).flatten(2)
        x_cells = _positions(reference, offset, 0, width)
        y_cells = _positions(reference, offset, 1, height)
        columns = [
            (column * heads, share * attention) for column, share in _neighbours(x_cells, width)
        ]
        corners = []
        for line, line_share in _neighbours(y_cells, height):
            line_start = line * (width * heads) + first_row
            for column_step, column_share in columns:
                indices = (line_start + column_step).view(bag_shape)
                weights = (line_share * column_share).view(bag_shape)
                corners.append(
                    F.embedding_bag(indices, rows, per_sample_weights=weights, mode="sum")
                )
        total = functools.reduce(Tensor.add_, corners)
        results.append(total.view(batch, -1, heads * channels))
    return torch.cat(results, dim=1).to(values.dtype)


def _softmax(logits: Tensor) -> Tensor:
    """Over the last axis of [B, Q, head, n]."""
    if logits.shape[-1] >= _VECTOR_LANES:
        return logits.softmax(-1)
    # Too short for torch to vectorise, so the queries go last.
    return logits.permute(0, 2, 3, 1).contiguous().softmax(2).permute(0, 3, 1, 2)


def _positions(references: Tensor, offsets: Tensor, axis: int, size: Tensor) -> Tensor:
    """In cells along one axis: [B, Q, head * level * point]."""
    steps = offsets[..., axis].flatten(2).float()
    if references.shape[-1] == 4:
        points = offsets.shape[-2]
        steps = steps * (references[..., 2 + axis, None] * (size / (2 * points)))
    return steps + (references[..., axis, None] * size - 0.5)


def _neighbours(position: Tensor, size: Tensor) -> list[tuple[Tensor, Tensor]]:
    """The two cells around each position, as (index, share). A cell outside has no share."""
    last = (size - 1).float()
    before = position.floor().nan_to_num_()
    fraction = position - before
    result = []
    for cell, share in ((before, 1 - fraction), (before + 1, fraction)):
        nearest = torch.minimum(cell, last).clamp_min_(0)
        # 1 inside and 0 outside, by arithmetic: comparing and selecting is much slower.
        distance = (nearest - cell).abs_().clamp_max_(1)
        presence = distance.neg_().add_(1)
        result.append((nearest.int(), share * presence))
    return result
