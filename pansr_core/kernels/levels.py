"""The layout of a feature pyramid that is flattened level by level, row by row."""

import torch
from torch import Tensor

from pansr_core.kernels.dispatch import constant

LevelSizes = tuple[tuple[int, int], ...]  # (height, width) of each level, fine to coarse


def cell_counts(sizes: LevelSizes) -> list[int]:
    return [height * width for height, width in sizes]


@constant
def level_table(sizes: LevelSizes, device: torch.device) -> Tensor:
    """[level, (width, height, index of its first cell)], int32."""
    counts = cell_counts(sizes)
    rows = [(width, height, sum(counts[:level])) for level, (height, width) in enumerate(sizes)]
    return torch.tensor(rows, dtype=torch.int32, device=device)


@constant
def cell_table(sizes: LevelSizes, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Per cell: its (column, row), its level's (width, height), and its level's index."""
    tables = []
    for level, (height, width) in enumerate(sizes):
        rows, columns = torch.meshgrid(
            torch.arange(height, device=device), torch.arange(width, device=device), indexing="ij"
        )
        of_level = [torch.full_like(rows, value) for value in (width, height, level)]
        tables.append(torch.stack([columns, rows, *of_level], dim=2).flatten(0, 1))
    table = torch.cat(tables)
    return table[:, :2].float(), table[:, 2:4].float(), table[:, 4].contiguous()


def flatten_levels(maps: list[Tensor]) -> Tensor:
    """[B, C, H, W] per level -> [B, cells, C]."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], dim=1)


def split_levels(cells: Tensor, sizes: LevelSizes) -> list[Tensor]:
    """[B, cells, C] -> [B, C, H, W] per level, as channels-last views."""
    parts = cells.split(cell_counts(sizes), dim=1)
    return [
        part.unflatten(1, size).permute(0, 3, 1, 2) for part, size in zip(parts, sizes, strict=True)
    ]


def sizes_of(maps: list[Tensor]) -> LevelSizes:
    return tuple((level.shape[-2], level.shape[-1]) for level in maps)


def take_cells(cells: Tensor, indices: Tensor) -> Tensor:
    """[B, cells, C] at indices [B, N] -> [B, N, C]."""
    return cells.gather(1, indices[..., None].expand(-1, -1, cells.shape[2]))
