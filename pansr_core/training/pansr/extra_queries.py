"""Extra queries, in training only: each starts from a true thing, with a noisy box."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from pansr_core.kernels.levels import take_cells
from pansr_core.model.pansr.network import Encoding, PanSR
from pansr_core.training.objective import to_device
from pansr_core.training.targets import Targets, pixel_boxes

_GROUP_SIZE = 25
_BOX_NOISE = 0.4
_LABEL_NOISE = 0.2  # the share of labels that are drawn anew


class Conditioning(NamedTuple):
    """Slots of a picture [N], or of a batch [B, N]. An unused slot has a negative group."""

    groups: np.ndarray
    things: np.ndarray  # which of the picture's things it stands for
    cells: np.ndarray  # where its content comes from, in the proposal heads' flat input
    logits: np.ndarray  # the index of the thing's class
    chances: np.ndarray  # uniformly random
    boxes: np.ndarray  # the thing's box with noise


def draw_conditioning(
    targets: Targets, strides: tuple[int, ...], slots: int, random: Generator
) -> Conditioning:
    """Fills a picture's `slots` with groups, each of which has every chosen thing once."""
    groups = np.full(slots, -1)
    things = np.zeros(slots, int)
    cells = np.zeros(slots, int)
    boxes = np.full((slots, 4), 0.5, np.float32)
    logits = np.zeros(slots, int)
    chosen = random.permutation(len(targets.things.numbers))[: min(_GROUP_SIZE, slots)]
    repeats = slots // max(len(chosen), 1)
    height_px, width_px = targets.indices.shape
    heights = np.ceil(height_px / np.array(strides)).astype(int)
    widths = np.ceil(width_px / np.array(strides)).astype(int)
    first_cells = np.cumsum(heights * widths) - heights * widths

    for place, (thing, edges) in enumerate(zip(chosen, pixel_boxes(targets)[chosen], strict=True)):
        left, top, right, bottom = edges
        mask = targets.indices[top:bottom, left:right] == targets.things.numbers[thing]
        rows, columns = np.divmod(random.choice(np.flatnonzero(mask), repeats), right - left)
        diagonal_px = np.hypot(right - left, bottom - top)
        own_level = np.searchsorted(8 * np.array(strides[:-1]), diagonal_px)
        levels = random.integers(max(own_level - 1, 0), min(own_level + 2, len(strides)), repeats)
        stride = np.array(strides)[levels]
        cell_rows = (top + rows) // stride
        cell_columns = (left + columns) // stride
        own_slots = slice(place * repeats, (place + 1) * repeats)
        groups[own_slots] = np.arange(repeats)
        things[own_slots] = thing
        logits[own_slots] = targets.things.logits[thing]
        cells[own_slots] = first_cells[levels] + cell_rows * widths[levels] + cell_columns
        box = targets.things.boxes[thing]
        reach = _BOX_NOISE * np.concatenate([box[2:] / 2, box[2:]])
        boxes[own_slots] = np.clip(box + random.uniform(-1, 1, (repeats, 4)) * reach, 0, 1)
    return Conditioning(groups, things, cells, logits, random.random(slots), boxes)


class MaskConditioned(nn.Module):
    """The paper's: the content is the proposals' input at a pixel of the thing."""

    def __init__(self, network: PanSR) -> None:
        super().__init__()

    def forward(self, network: PanSR, encoding: Encoding, drawn: Conditioning) -> Tensor:
        cells = to_device(drawn.cells, encoding.memory.device)
        return network.thing_content(take_cells(encoding.proposal_features, cells))


class LabelNoise(nn.Module):
    """DN-DETR's: the content is an embedding of the thing's class, which is sometimes wrong."""

    def __init__(self, network: PanSR) -> None:
        super().__init__()
        self.labels = nn.Embedding(network.class_head.out_features - 1, network.config.width)

    def forward(self, network: PanSR, encoding: Encoding, drawn: Conditioning) -> Tensor:
        others = (drawn.chances / _LABEL_NOISE * self.labels.num_embeddings).astype(int)
        labels = np.where(drawn.chances < _LABEL_NOISE, others, np.maximum(drawn.logits - 1, 0))
        return self.labels(to_device(labels, encoding.memory.device))


EXTRA_CONTENT = {"mask_conditioned": MaskConditioned, "label_noise": LabelNoise}


def visibility(used: Tensor, groups: Tensor) -> Tensor:
    """[B, Q + N, Q + N]: all see the used ordinary queries; extra ones see their own group too."""
    every_group = torch.cat([torch.full_like(used, -2, dtype=groups.dtype), groups], dim=1)
    ordinary = used[:, None].expand(-1, every_group.shape[1], -1)
    return torch.cat([ordinary, every_group[:, :, None] == groups[:, None]], dim=2)
