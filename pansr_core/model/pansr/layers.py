"""Small parts that the encoder, the proposals and the decoder share."""

import math

import torch
from torch import Tensor, nn

from pansr_core.kernels.convolution import convolve
from pansr_core.kernels.dispatch import constant
from pansr_core.kernels.norms import group_norm


class ConvNorm(nn.Module):
    """Convolution, group norm and optionally ReLU."""

    def __init__(self, conv: nn.Conv2d, groups: int, relu: bool = False) -> None:
        super().__init__()
        self.conv = conv
        self.norm = nn.GroupNorm(groups, conv.out_channels)
        self.relu = relu

    def forward(self, maps: Tensor) -> Tensor:
        return group_norm(convolve(maps, self.conv), self.norm, self.relu)


@constant
def _waves(length: int, device: torch.device) -> tuple[Tensor, Tensor]:
    entry = torch.arange(length, device=device)
    frequency = 2 * math.pi / 10000 ** (2 * (entry // 2) / length)
    phase = (entry % 2) * (math.pi / 2)  # makes every second sine a cosine
    return frequency, phase


def sine_codes(fractions: Tensor, length: int) -> Tensor:
    """[...] -> [..., length]: sines and cosines in turn, of falling frequency."""
    frequency, phase = _waves(length, fractions.device)
    return torch.addcmul(phase, fractions[..., None], frequency).sin()
