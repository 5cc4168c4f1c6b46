"""The exchange between the pixel path and the memory: three of the four attentions."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import StochasticDepth

from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
from pansr_core.model.mlp import MLP


class Projections(NamedTuple):
    """Each is [B, heads, tokens, channels]."""

    queries: Tensor
    keys: Tensor
    values: Tensor


class Path(nn.Module):
    """One side's projections. It has only those that an attention uses."""

    def __init__(
        self, width: int, inner: int, heads: int, has_queries: bool, has_keys: bool
    ) -> None:
        super().__init__()
        self.heads = heads
        head_width = inner // heads
        query_width = head_width // 2 if has_queries else 0
        key_width = head_width // 2 if has_keys else 0
        value_width = head_width if has_keys else 0
        self.parts = [query_width, key_width, value_width]
        self.inputs = nn.Sequential(
            nn.Linear(width, inner),
            nn.LayerNorm(inner),
            nn.ReLU(),
            nn.Linear(inner, heads * sum(self.parts)),
        )
        self.output = nn.Linear(inner, width) if has_queries else None

    def forward(self, tokens: Tensor) -> Projections:
        """tokens [B, N, width]."""
        by_head = self.inputs(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2)
        return Projections(*by_head.split(self.parts, 3))

    def attend(self, queries: Tensor, sources: list[Projections]) -> Tensor:
        """The update of this side, by one softmax over all the sources' keys."""
        assert self.output is not None
        keys = torch.cat([source.keys for source in sources], 2)
        values = torch.cat([source.values for source in sources], 2)
        attended = F.scaled_dot_product_attention(queries, keys, values)
        return self.output(attended.transpose(1, 2).flatten(2))


class DualPath(nn.Module):
    def __init__(self, config: MaXDeepLabConfig, pixel_width: int) -> None:
        super().__init__()
        uses = config.attentions
        width = config.memory_width
        # The sides that each side attends to.
        self.sources: dict[str, list[str]] = {"pixel": [], "memory": []}
        if uses.pixel_to_memory:
            self.sources["pixel"].append("memory")
        if uses.memory_to_pixel:
            self.sources["memory"].append("pixel")
        if uses.memory_to_memory:
            self.sources["memory"].append("memory")
        self.paths = nn.ModuleDict()
        for side, side_width in (("pixel", pixel_width), ("memory", width)):
            has_queries = bool(self.sources[side])
            has_keys = any(side in sources for sources in self.sources.values())
            if has_queries or has_keys:
                self.paths[side] = Path(side_width, width, config.heads, has_queries, has_keys)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = MLP(width, config.hidden_width, width)
        self.drop = StochasticDepth(config.drop_path, "row")

    def forward(self, maps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """maps [B, C, H, W]; memory [B, slots, width]. Both are updated from the old values."""
        tokens = {"pixel": maps.permute(0, 2, 3, 1).flatten(1, 2), "memory": memory}
        projected = {side: path(tokens[side]) for side, path in self.paths.items()}
        for side, path in self.paths.items():
            sources = [projected[source] for source in self.sources[side]]
            if sources:
                update = path.attend(projected[side].queries, sources)  # type: ignore[operator]
                tokens[side] = tokens[side] + self.drop(update)
        memory = tokens["memory"]
        memory = memory + self.drop(self.feed_forward(self.feed_forward_norm(memory)))
        return tokens["pixel"].unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2), memory
