"""The deformable encoder: backbone maps in, a feature pyramid and mask features out."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pansr_core.kernels.dispatch import constant
from pansr_core.kernels.levels import LevelSizes, cell_table, flatten_levels, sizes_of
from pansr_core.kernels.norms import add_layer_norm
from pansr_core.model.mlp import MLP
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.deformable_attention import DeformableAttention
from pansr_core.model.pansr.layers import ConvNorm, sine_codes


@constant
def _axis_codes(cells: int, length: int, device: torch.device) -> Tensor:
    return sine_codes(torch.arange(1, cells + 1, device=device) / (cells + 1e-6), length)


@constant
def _cell_centres(sizes: LevelSizes, device: torch.device) -> Tensor:
    cells, extents, _ = cell_table(sizes, device)
    return (cells + 0.5) / extents


class EncoderLayer(nn.Module):
    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.attention = DeformableAttention(config)
        self.attention_norm = nn.LayerNorm(config.width)
        self.feed_forward = MLP(config.width, config.hidden_width, config.width)
        self.feed_forward_norm = nn.LayerNorm(config.width)

    def forward(self, cells: Tensor, positions: Tensor, sizes: LevelSizes) -> Tensor:
        centres = _cell_centres(sizes, cells.device).expand(len(cells), -1, -1)
        attended = self.attention(cells + positions, centres, cells, sizes)
        cells = add_layer_norm(cells, attended, self.attention_norm)
        return add_layer_norm(cells, self.feed_forward(cells), self.feed_forward_norm)


class Encoder(nn.Module):
    def __init__(self, config: PanSRConfig, backbone_channels: list[int]) -> None:
        super().__init__()
        levels = len(config.encoder_strides)
        width = config.width
        convs = [nn.Conv2d(channels, width, 1) for channels in backbone_channels[1 - levels :]]
        convs.append(nn.Conv2d(backbone_channels[-1], width, 3, stride=2, padding=1))
        self.inputs = nn.ModuleList(ConvNorm(conv, config.norm_groups) for conv in convs)
        self.level_codes = nn.Parameter(nn.init.normal_(torch.empty(levels, width)))
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))

    def forward(self, features: list[Tensor]) -> tuple[Tensor, LevelSizes]:
        """The pyramid as [B, cells, D], fine to coarse, and the size of each level."""
        sources = [*features[1 - len(self.inputs) :], features[-1]]
        maps = [project(source) for project, source in zip(self.inputs, sources, strict=True)]
        sizes = sizes_of(maps)
        cells = flatten_levels(maps)
        del maps
        positions = self._positions(sizes)
        for layer in self.layers:
            cells = layer(cells, positions, sizes)
        return cells, sizes

    def _positions(self, sizes: LevelSizes) -> Tensor:
        """[cells, D]: each cell's row and column codes, plus its level's."""
        levels = []
        for (height, width), code in zip(sizes, self.level_codes, strict=True):
            row_half, column_half = code.chunk(2)
            rows = (_axis_codes(height, len(row_half), code.device) + row_half).to(code.dtype)
            columns = _axis_codes(width, len(column_half), code.device) + column_half
            grids = torch.broadcast_tensors(rows[:, None], columns.to(code.dtype))
            levels.append(torch.cat(grids, dim=2).flatten(0, 1))
        return torch.cat(levels)


class MaskFeatures(nn.Module):
    """The stride-4 map that every mask is a projection of."""

    def __init__(self, config: PanSRConfig, backbone_channels: int) -> None:
        super().__init__()
        width = config.width
        groups = config.norm_groups
        self.lateral = ConvNorm(nn.Conv2d(backbone_channels, width, 1, bias=False), groups)
        self.blend = ConvNorm(nn.Conv2d(width, width, 3, padding=1, bias=False), groups, relu=True)
        self.output = nn.Conv2d(width, width, 1)

    def forward(self, stride_4: Tensor, finest: Tensor) -> Tensor:
        """The backbone's finest map and the encoder's -> [B, D, H/4, W/4]."""
        stride_4 = self.lateral(stride_4)
        if finest.shape[2:] != stride_4.shape[2:]:
            finest = finest.contiguous(memory_format=torch.channels_last)
            finest = F.interpolate(finest, stride_4.shape[2:], mode="bilinear")
        stride_4 += finest
        del finest
        return self.output(self.blend(stride_4))
