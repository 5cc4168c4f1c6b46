"""Axial attention: along the height, then the width, with relative position terms."""

import torch
from torch import Tensor, nn


class AxisAttention(nn.Module):
    """Keys are half as wide as values. All heads share the position terms."""

    def __init__(self, inputs: int, width: int, heads: int, reach: int) -> None:
        super().__init__()
        self.heads = heads
        self.reach = reach
        value_width = width // heads
        self.parts = [value_width // 2, value_width // 2, value_width]  # query, key, value
        self.inputs = nn.Linear(inputs, 2 * width)
        # For queries, keys and values, by the key's place less the query's.
        self.positions = nn.Embedding(2 * reach + 1, sum(self.parts))
        nn.init.normal_(self.positions.weight, std=0.2)
        self.norm = nn.LayerNorm(width)

    def forward(self, lines: Tensor) -> Tensor:
        """[lines, length, inputs] -> [lines, length, width]."""
        projected = self.inputs(lines).unflatten(2, (self.heads, -1)).transpose(1, 2)
        queries, keys, values = projected.split(self.parts, 3)
        places = torch.arange(lines.shape[1], device=lines.device)
        distances = (places - places[:, None]).clamp(-self.reach, self.reach) + self.reach
        for_queries, for_keys, for_values = self.positions(distances).split(self.parts, 2)
        logits = (
            queries @ keys.mT
            + torch.einsum("nhqc,qkc->nhqk", queries, for_queries)
            + torch.einsum("nhkc,qkc->nhqk", keys, for_keys)
        )
        weights = (logits.float() * self.parts[0] ** -0.5).softmax(3).to(values.dtype)
        attended = weights @ values + torch.einsum("nhqk,qkc->nhqc", weights, for_values)
        return self.norm(attended.transpose(1, 2).flatten(2))


class AxialAttention(nn.Module):
    def __init__(self, width: int, heads: int, reach: int) -> None:
        super().__init__()
        self.axes = nn.ModuleList(AxisAttention(width, width, heads, reach) for _ in range(2))

    def forward(self, maps: Tensor) -> Tensor:
        """[B, C, H, W] -> the same."""
        grid = maps.permute(0, 2, 3, 1)
        for attention in self.axes:
            grid = grid.transpose(1, 2)
            grid = attention(grid.flatten(0, 1)).unflatten(0, grid.shape[:2])
        return grid.permute(0, 3, 1, 2)
