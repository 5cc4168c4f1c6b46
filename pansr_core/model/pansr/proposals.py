"""Where thing queries come from: the common form, and the ablations' two older sources."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pansr_core.kernels.levels import LevelSizes, cell_table, sizes_of, take_cells
from pansr_core.model.mlp import MLP
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.decoder import Queries, box_logits

_FIRST_BOX_SIZE = 0.05  # doubled on each coarser level, as in Deformable DETR

Classifier = Callable[[Tensor], Tensor]  # features [B, N, D] -> class logits


class ProposalMaps(NamedTuple):
    """What the heads say of each cell, flat over the levels from fine to coarse, in float32."""

    sizes: LevelSizes
    centre_logits: Tensor  # [B, cells]
    objectness_logits: Tensor  # [B, cells]
    regression: Tensor  # [B, cells, (dx, dy, w, h)] in the level's cells


class Proposals(NamedTuple):
    """A fixed number of slots, best first. Unused slots have level -1."""

    content: Tensor  # [B, K, D]
    boxes: Tensor  # [B, K, (cx, cy, w, h)] as fractions of the padded input
    scores: Tensor  # [B, K]
    levels: Tensor  # [B, K]


class ProposalSource(nn.Module):
    """Works in two steps, so that the levels are flattened only after the peak of memory."""

    def forward(self, levels: list[Tensor]) -> ProposalMaps:
        """A source without dense heads has maps of no cells."""
        nothing = levels[0].new_zeros(len(levels[0]), 0, 6, dtype=torch.float32)
        return ProposalMaps(sizes_of(levels), nothing[..., 0], nothing[..., 1], nothing[..., 2:])

    def dense_heads(self) -> list[nn.Module]:
        """The modules that run on whole levels."""
        return []

    def select(self, maps: ProposalMaps, features: Tensor, classify: Classifier) -> Proposals:
        """`features` [B, cells, D] are the levels, flattened."""
        raise NotImplementedError

    def for_decoder(self, queries: Queries) -> Queries:
        """In training. Only the proposals' own prediction teaches their source."""
        return Queries(queries.content.detach(), queries.boxes.detach())


class TopKProposals(ProposalSource):
    """Mask DINO's: the cells with the highest class scores, each with a box of its own."""

    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.count = config.proposals
        self.box_step = MLP(config.width, config.width, config.width, 4)
        for parameter in self.box_step.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def select(self, maps: ProposalMaps, features: Tensor, classify: Classifier) -> Proposals:
        cells, extents, levels = cell_table(maps.sizes, features.device)
        with torch.no_grad():
            logits = classify(features)[..., 1:].amax(2).float()
            logits, best = logits.topk(min(self.count, cells.shape[0]))
        sizes = _FIRST_BOX_SIZE * 2.0 ** levels[best, None].expand(-1, -1, 2)
        anchors = torch.cat([(cells[best] + 0.5) / extents[best], sizes], dim=2)
        content = take_cells(features, best)
        boxes = (box_logits(anchors) + self.box_step(content)).sigmoid()
        return Proposals(content, boxes, logits.sigmoid(), levels[best])


class LearnedProposals(ProposalSource):
    """DETR's: the same queries for every picture."""

    def __init__(self, config: PanSRConfig) -> None:
        super().__init__()
        self.learned_content = nn.Embedding(config.proposals, config.width)
        self.learned_boxes = nn.Embedding(config.proposals, 4)
        nn.init.constant_(self.learned_boxes.weight.data[:, 2:], -2)

    def select(self, maps: ProposalMaps, features: Tensor, classify: Classifier) -> Proposals:
        batch = features.shape[0]
        boxes = self.learned_boxes.weight.float().sigmoid().expand(batch, -1, -1)
        scores = torch.ones_like(boxes[..., 0])
        content = self.learned_content.weight.expand(batch, -1, -1)
        return Proposals(content, boxes, scores, torch.zeros_like(scores, dtype=torch.int64))

    def for_decoder(self, queries: Queries) -> Queries:
        return queries
