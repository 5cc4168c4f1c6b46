"""The exchange between the pixel path and the memory: three of the four attentions."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import StochasticDepth

from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
from pansr_core.model.mlp import MLP


class Path(nn.Module):
    """One side's projections. It has only those that an attention uses."""

    def __init__(self, width: int, inner: int, heads: int, asks: bool, answers: bool) -> None:
        super().__init__()
        self.heads = heads
        self.parts = [inner // heads // 2 * asks, inner // heads // 2 * answers]
        self.parts.append(inner // heads * answers)
        self.inputs = nn.Sequential(
            nn.Linear(width, inner),
            nn.LayerNorm(inner),
            nn.ReLU(),
            nn.Linear(inner, heads * sum(self.parts)),
        )
        self.output = nn.Linear(inner, width) if asks else None

    def forward(self, tokens: Tensor) -> list[Tensor]:
        """[B, N, width] -> queries, keys and values, each [B, heads, N, channels]."""
        return (
            self.inputs(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2).split(self.parts, 3)
        )

    def gather(self, queries: Tensor, sources: list[list[Tensor]]) -> Tensor:
        """The update of this side, by one softmax over all the sources' keys."""
        assert self.output is not None
        keys, values = (torch.cat([source[part] for source in sources], 2) for part in (1, 2))
        attended = F.scaled_dot_product_attention(queries, keys, values)
        return self.output(attended.transpose(1, 2).flatten(2))


class DualPath(nn.Module):
    def __init__(self, config: MaXDeepLabConfig, pixel_width: int) -> None:
        super().__init__()
        uses = config.attentions
        width = config.memory_width
        memory_asks = uses.memory_to_pixel or uses.memory_to_memory
        sides = {
            "pixel": (pixel_width, uses.pixel_to_memory, uses.memory_to_pixel),
            "memory": (width, memory_asks, uses.pixel_to_memory or uses.memory_to_memory),
        }
        self.paths = nn.ModuleDict(
            {
                side: Path(inputs, width, config.heads, asks, answers)
                for side, (inputs, asks, answers) in sides.items()
                if asks or answers
            }
        )
        self.sources = {
            "pixel": ["memory"] * uses.pixel_to_memory,
            "memory": ["pixel"] * uses.memory_to_pixel + ["memory"] * uses.memory_to_memory,
        }
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = MLP(width, config.hidden_width, width)
        self.drop = StochasticDepth(config.drop_path, "row")

    def forward(self, maps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """maps [B, C, H, W]; memory [B, slots, width]. Both are updated from the old values."""
        tokens = {"pixel": maps.permute(0, 2, 3, 1).flatten(1, 2), "memory": memory}
        projected = {side: path(tokens[side]) for side, path in self.paths.items()}
        for side, path in self.paths.items():
            if sources := [projected[source] for source in self.sources[side]]:
                tokens[side] = tokens[side] + self.drop(path.gather(projected[side][0], sources))  # type: ignore[operator]
        memory = tokens["memory"]
        memory = memory + self.drop(self.feed_forward(self.feed_forward_norm(memory)))
        return tokens["pixel"].unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2), memory
