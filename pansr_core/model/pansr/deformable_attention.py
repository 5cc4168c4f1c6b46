"""Multi-scale deformable attention, for the encoder and the decoder."""

import math

import torch
from torch import Tensor, nn

from pansr_core.kernels.deformable import deformable_sample
from pansr_core.kernels.levels import LevelSizes
from pansr_core.model.pansr.config import PanSRConfig


class DeformableAttention(nn.Module):
    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.layout = (config.heads, len(config.encoder_strides), config.points)
        self.offsets = nn.Linear(config.width, math.prod(self.layout) * 2)
        self.weights = nn.Linear(config.width, math.prod(self.layout))
        self.values = nn.Linear(config.width, config.width)
        self.output = nn.Linear(config.width, config.width)
        self._initialise()

    @torch.no_grad()
    def _initialise(self) -> None:
        """Each head starts by looking in its own direction, with even attention."""
        for linear in (self.offsets, self.weights):
            linear.weight.zero_()
        for linear in (self.values, self.output):
            nn.init.xavier_uniform_(linear.weight)
        for linear in (self.weights, self.values, self.output):
            linear.bias.zero_()
        heads, _, points = self.layout
        angles = torch.arange(heads) * (2 * math.pi / heads)
        directions = torch.stack([angles.cos(), angles.sin()], dim=1)
        directions /= directions.abs().amax(1, keepdim=True)
        steps = torch.arange(1, points + 1)[:, None]
        self.offsets.bias.view(*self.layout, 2).copy_(directions[:, None, None] * steps)

    def forward(
        self, queries: Tensor, references: Tensor, memory: Tensor, sizes: LevelSizes
    ) -> Tensor:
        """queries [B, Q, D]; references [B, Q, 2 or 4]; memory [B, cells, D]."""
        heads = self.layout[0]
        values = self.values(memory).unflatten(2, (heads, -1))
        offsets = self.offsets(queries).unflatten(2, (*self.layout, 2))
        logits = self.weights(queries).unflatten(2, (heads, -1))
        return self.output(deformable_sample(values, sizes, references, offsets, logits))
