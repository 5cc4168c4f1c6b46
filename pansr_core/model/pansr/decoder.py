"""The decoder: queries and their boxes are refined layer by layer against the pyramid."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pansr_core.kernels.levels import LevelSizes
from pansr_core.kernels.norms import add_layer_norm
from pansr_core.model.mlp import MLP
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.deformable_attention import DeformableAttention
from pansr_core.model.pansr.layers import sine_codes


class Queries(NamedTuple):
    content: Tensor  # [..., Q, D]
    boxes: Tensor  # [..., Q, (cx, cy, w, h)] as float32 fractions of the padded input


def box_logits(boxes: Tensor) -> Tensor:
    return torch.logit(boxes, eps=1e-5)


class SelfAttention(nn.Module):
    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.inputs = nn.Linear(config.width, 3 * config.width)
        self.output = nn.Linear(config.width, config.width)

    def forward(self, content: Tensor, positions: Tensor, bias: Tensor) -> Tensor:
        """content and positions [B, Q, D]; bias [B, 1, 1 or Q, Q]. Values get no positions."""
        split = 2 * content.shape[-1]
        weight = self.inputs.weight
        offset = self.inputs.bias
        queries, keys = F.linear(content + positions, weight[:split], offset[:split]).chunk(2, -1)
        values = F.linear(content, weight[split:], offset[split:])
        attended = F.scaled_dot_product_attention(
            self._by_head(queries), self._by_head(keys), self._by_head(values), bias
        )
        return self.output(attended.transpose(1, 2).flatten(2))

    def _by_head(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(2, (self.heads, -1)).transpose(1, 2)


class DecoderLayer(nn.Module):
    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.self_attention = SelfAttention(config)
        self.self_attention_norm = nn.LayerNorm(config.width)
        self.attention = DeformableAttention(config)
        self.attention_norm = nn.LayerNorm(config.width)
        self.feed_forward = MLP(config.width, config.hidden_width, config.width)
        self.feed_forward_norm = nn.LayerNorm(config.width)

    def forward(
        self, queries: Queries, positions: Tensor, bias: Tensor, memory: Tensor, sizes: LevelSizes
    ) -> Tensor:
        content = queries.content
        attended = self.self_attention(content, positions, bias)
        content = add_layer_norm(content, attended, self.self_attention_norm)
        attended = self.attention(content + positions, queries.boxes, memory, sizes)
        content = add_layer_norm(content, attended, self.attention_norm)
        return add_layer_norm(content, self.feed_forward(content), self.feed_forward_norm)


class Decoder(nn.Module):
    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        width = config.width
        self.box_position = MLP(2 * width, width, width)
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.box_step = MLP(width, width, width, 4)
        self.norm = nn.LayerNorm(width)
        for parameter in self.box_step.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(
        self, queries: Queries, visible: Tensor, memory: Tensor, sizes: LevelSizes
    ) -> list[Queries]:
        """Each layer's content with the box that it was given; `output` finishes them.

        `visible` [B, 1 or Q, Q] says which keys a query may attend to.
        """
        content, boxes = queries
        given = boxes
        bias = torch.where(visible[:, None], 0, -torch.inf).to(content.dtype)
        states: list[Queries] = []
        for layer in self.layers:
            if states:
                given = self._refine(boxes, content)
                boxes = given.detach()
            cx, cy, size = boxes.split((1, 1, 2), dim=-1)
            codes = sine_codes(torch.cat([cy, cx, size], -1), content.shape[-1] // 2)
            positions = self.box_position(codes.flatten(2).to(content.dtype))
            content = layer(Queries(content, boxes), positions, bias, memory, sizes)
            states.append(Queries(content, given))
        return states

    def output(self, state: Queries) -> Queries:
        content = self.norm(state.content)
        return Queries(content, self._refine(state.boxes, content))

    def _refine(self, boxes: Tensor, content: Tensor) -> Tensor:
        return (box_logits(boxes) + self.box_step(content)).sigmoid()
