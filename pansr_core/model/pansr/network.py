"""The whole network, up to the panoptic merge: fixed shapes, no host synchronisation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pansr_core.kernels.levels import LevelSizes, flatten_levels, split_levels
from pansr_core.model.backbones import build_backbone
from pansr_core.model.contract import Network, Prediction, checksum
from pansr_core.model.mlp import MLP
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.decoder import Decoder, Queries, box_logits
from pansr_core.model.pansr.encoder import Encoder, MaskFeatures
from pansr_core.model.pansr.object_centric import ObjectCentricProposals
from pansr_core.model.pansr.proposals import (
    LearnedProposals,
    ProposalMaps,
    Proposals,
    ProposalSource,
    TopKProposals,
)

_UNUSED_SLOT_LOGIT = -1e4
_SOURCES: dict[str, Callable[[PanSRConfig], ProposalSource]] = {
    "object_centric": ObjectCentricProposals,
    "top_k": TopKProposals,
    "learned": LearnedProposals,
}


class Encoding(NamedTuple):
    """Everything that is computed before the decoder."""

    memory: Tensor  # [B, cells, D]
    sizes: LevelSizes
    mask_features: Tensor  # [B, D, H/4, W/4]
    proposal_features: Tensor  # [B, proposal cells, D]
    proposal_maps: ProposalMaps
    proposals: Proposals


class PanSR(Network):
    config: PanSRConfig

    def __init__(self, config: PanSRConfig, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.backbone, channels = build_backbone(config.backbone, pretrained)
        self.encoder = Encoder(config, channels)
        self.mask_features = MaskFeatures(config, channels[0])
        # Stands in for the pyramid's stride 4 where the encoder has no such level.
        is_extended = config.proposal_strides != config.encoder_strides
        self.stride_4 = nn.Conv2d(width, width, 1) if is_extended else None
        self.proposals = _SOURCES[config.queries](config)
        self.thing_content = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))
        self.stuff_content = nn.Embedding(config.stuff_queries, width)
        self.stuff_boxes = nn.Embedding(config.stuff_queries, 4)
        self.decoder = Decoder(config)
        self.class_head = nn.Linear(width, 1 + classes)
        self.mask_head = MLP(width, width, width, width)
        nn.init.constant_(self.class_head.bias, -math.log(99))  # a probability of 0.01

    def parameters_without_decay(self) -> list[nn.Parameter]:
        return [*super().parameters_without_decay(), self.encoder.level_codes]

    def checkpointed_blocks(self) -> list[nn.Module]:
        return [
            *super().checkpointed_blocks(),
            *self.encoder.inputs,
            *self.encoder.layers,
            *self.proposals.dense_heads(),
            *self.decoder.layers,
        ]

    def forward(self, images: Tensor) -> Prediction:
        """Stuff queries come first, then the proposals. An unused slot scores no class."""
        encoding = self.encode(images)
        queries, used = self.queries(encoding.proposals)
        states = self.decoder(queries, used[:, None], encoding.memory, encoding.sizes)
        content, boxes = self.decoder.output(states[-1])
        class_logits, mask_embeddings = self.heads(content)
        maps = encoding.proposal_maps
        total = checksum(
            class_logits,
            boxes,
            mask_embeddings,
            encoding.mask_features,
            maps.centre_logits,
            maps.objectness_logits,
            maps.regression,
        )
        class_logits = torch.where(used[..., None], class_logits, _UNUSED_SLOT_LOGIT)
        return Prediction(class_logits, boxes, mask_embeddings, encoding.mask_features, total)

    def encode(self, images: Tensor) -> Encoding:
        features = self.backbone(images)
        memory, sizes = self.encoder(features)
        levels = split_levels(memory, sizes)
        features = features[:1]  # the others would set the peak of memory
        mask_features = self.mask_features(features.pop(), levels[0])
        if self.stride_4 is not None:
            levels = [self.stride_4(mask_features), *levels]
        maps = self.proposals(levels)
        cells = memory if self.stride_4 is None else flatten_levels(levels)
        proposals = self.proposals.select(maps, cells, self._classify)
        return Encoding(memory, sizes, mask_features, cells, maps, proposals)

    def _classify(self, cells: Tensor) -> Tensor:
        return self.class_head(self.decoder.norm(self.thing_content(cells)))

    def queries(self, proposals: Proposals) -> tuple[Queries, Tensor]:
        """The decoder's input, and which of its slots [B, Q] are used."""
        batch = len(proposals.boxes)
        stuff_boxes = self.stuff_boxes.weight.float().expand(batch, -1, -1)
        boxes = torch.cat([stuff_boxes, box_logits(proposals.boxes)], dim=1).sigmoid()
        stuff = self.stuff_content.weight.expand(batch, -1, -1)
        content = torch.cat([stuff, self.thing_content(proposals.content)], dim=1)
        used = nn.functional.pad(proposals.levels, (self.config.stuff_queries, 0)) >= 0
        return Queries(content, boxes), used

    def heads(self, content: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits and mask embeddings. The weights expect a layer's output normed twice."""
        content = self.decoder.norm(content)
        return self.class_head(content).float(), self.mask_head(content)
