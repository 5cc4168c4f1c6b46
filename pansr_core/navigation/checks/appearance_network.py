"""Weighs the evidence of each cell against that of its surroundings and of the whole picture.

Calm water is as smooth as a cover, and a reflection as bright as glare, so no threshold on one
measure tells them apart. scripts/fit_appearance_network.py makes the weights.
"""

import functools
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from pansr_core.navigation.checks.causes import SINGLE_FRAME_CAUSES
from pansr_core.navigation.checks.evidence import MEASURES

WEIGHTS = Path(__file__).with_name("appearance.safetensors")


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU())


class AppearanceNetwork(nn.Module):
    """A small U-Net: measures [B, MEASURES, *GRID] to logits [B, SINGLE_FRAME_CAUSES, *GRID]."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = _layer(MEASURES, 32, kernel=1)
        self.rows = nn.Conv2d(32, 32, (5, 1), padding=(2, 0))  # a tear runs right across
        self.down_2 = _layer(32, 48, stride=2)
        self.down_4 = _layer(48, 56, stride=2)
        self.down_8 = _layer(56, 56, stride=2)
        self.whole = _layer(2 * 56, 56, kernel=1)
        self.up_8 = _layer(56, 56)
        self.up_4 = _layer(56, 48)
        self.up_2 = _layer(48, 32)
        self.verdict = nn.Sequential(
            _layer(32, 16, kernel=1), nn.Conv2d(16, SINGLE_FRAME_CAUSES, 1)
        )

    def forward(self, measures: Tensor) -> Tensor:
        cells = self.cells(measures)
        cells = cells + self.rows(cells.mean(3, keepdim=True))
        by_2 = self.down_2(cells)
        by_4 = self.down_4(by_2)
        by_8 = self.down_8(by_4)
        pooled = [by_8.mean((2, 3), keepdim=True), by_8.amax((2, 3), keepdim=True)]
        context = self.up_8(by_8 + self.whole(torch.cat(pooled, dim=1)))
        context = self.up_4(by_4 + _doubled(context))
        context = self.up_2(by_2 + _doubled(context))
        return self.verdict(cells + _doubled(context))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


@functools.cache
def _fitted_network() -> AppearanceNetwork:
    network = AppearanceNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def cause_probabilities(measures: np.ndarray) -> np.ndarray:
    """[SINGLE_FRAME_CAUSES, *GRID], from one picture's measures [MEASURES, *GRID]."""
    with torch.inference_mode():
        batch = torch.from_numpy(measures)[None].contiguous(memory_format=torch.channels_last)
        return _fitted_network()(batch)[0].contiguous().softmax(0).numpy()
