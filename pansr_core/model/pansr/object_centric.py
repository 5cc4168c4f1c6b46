"""Object-centric proposals: peaks of a centre map, each pooling the cells that vote for it."""

import math

import torch
from torch import Tensor, nn

from pansr_core.kernels.levels import (
    cell_table,
    flatten_levels,
    sizes_of,
    split_levels,
    take_cells,
)
from pansr_core.kernels.peaks import neighbourhood_max
from pansr_core.kernels.voting import nearest_centre, pool_votes
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.layers import ConvNorm
from pansr_core.model.pansr.proposals import Classifier, ProposalMaps, Proposals, ProposalSource

_LEAST_PEAK = 0.1
_PEAK_WINDOW = 5  # cells


def _tower(config: PanSRConfig, outputs: int, bias: float = 0) -> nn.Sequential:
    widths = [config.width] + [config.tower_width] * config.tower_depth
    hidden = [nn.Conv2d(inputs, config.tower_width, 3, padding=1) for inputs in widths[:-1]]
    last = nn.Conv2d(config.tower_width, outputs, 3, padding=1)
    for conv in (*hidden, last):
        assert conv.bias is not None
        nn.init.normal_(conv.weight, std=0.01)
        nn.init.constant_(conv.bias, bias if conv is last else 0)
    layers = [ConvNorm(conv, config.norm_groups, relu=True) for conv in hidden]
    return nn.Sequential(*layers, last)


class ProposalHead(nn.Module):
    def __init__(self, config: PanSRConfig, stride: int) -> None:
        super().__init__()
        self.centre = _tower(config, 1)
        self.objectness = _tower(config, 1, bias=-math.log(99))
        self.regression = _tower(config, 4)
        first_scale = config.regression_scale or 1024 / stride
        self.scale = nn.Parameter(torch.full((1,), first_scale))

    def forward(self, features: Tensor) -> Tensor:
        """[B, (centre, objectness, dx, dy, w, h), H, W]."""
        regression = self.regression(features).float() * self.scale
        return torch.cat([self.centre(features), self.objectness(features), regression], dim=1)


class ObjectCentricProposals(ProposalSource):
    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.count = config.proposals
        self.heads = nn.ModuleList(ProposalHead(config, s) for s in config.proposal_strides)

    def dense_heads(self) -> list[nn.Module]:
        return list(self.heads)

    def forward(self, levels: list[Tensor]) -> ProposalMaps:
        maps = flatten_levels([head(level) for head, level in zip(self.heads, levels, strict=True)])
        return ProposalMaps(sizes_of(levels), maps[..., 0], maps[..., 1], maps[..., 2:])

    def select(self, maps: ProposalMaps, features: Tensor, classify: Classifier) -> Proposals:
        """Only the content carries a gradient."""
        cells, extents, cell_levels = cell_table(maps.sizes, features.device)
        with torch.no_grad():
            scores, peaks = _peak_scores(maps).topk(min(self.count, cells.shape[0]))
            levels = torch.where(scores > _LEAST_PEAK, cell_levels[peaks], -1)
            pointed_at = cells + maps.regression[..., :2]
            boxes = take_cells(torch.cat([pointed_at, maps.regression[..., 2:]], -1), peaks)
            boxes = boxes.clamp_min(1e-5) / extents[peaks].repeat(1, 1, 2)
            joined = nearest_centre(pointed_at / extents, maps.sizes, boxes[..., :2], levels)
        content = pool_votes(features, maps.objectness_logits.sigmoid(), joined, peaks)
        return Proposals(content, boxes, scores, levels)


def _peak_scores(maps: ProposalMaps) -> Tensor:
    """The centre probability where it is the largest of its 5x5 neighbourhood, else 0."""
    probability = maps.centre_logits.sigmoid()[..., None]
    levels = split_levels(probability, maps.sizes)
    largest = flatten_levels([neighbourhood_max(level, _PEAK_WINDOW) for level in levels])
    return torch.where(probability == largest, probability, 0)[..., 0]
