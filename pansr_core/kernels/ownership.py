"""Which query owns each pixel of the original picture (steps 1 and 4 of the panoptic merge)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import triton_runs, tuned

MASK_STRIDE = 4
OUTSIDE_LOGIT = -300.0
# Times a row's number, plus less than this for the column, orders pixels by how low they lie.
ROW_KEY = 2**16


@dataclass(frozen=True)
class MaskCandidates:
    """The K queries that compete. The arrays are on the host."""

    features: Tensor  # [D, H, W]
    embeddings: Tensor  # [K, D]
    windows: np.ndarray  # [K, (left, top, right, bottom)] in cells
    ranks: np.ndarray  # [K], float32
    is_thing: np.ndarray  # [K]
    centre_columns: np.ndarray  # [K] in output pixels
    input_size: tuple[int, int]  # of the network's input, without its padding
    output_size: tuple[int, int]


class Ownership(NamedTuple):
    owners: Tensor  # [height, width] int16: 1 + the owner where its mask is on, else 0
    counts: np.ndarray  # [4, K]; its rows follow


# Pixels where a mask is on; that a query owns; both; and of those the lowest, as `pixel_key`.
MASK_AREA, OWNED_AREA, AREA, LOWEST = range(4)


def pixel_key(row: int | np.ndarray, columns: np.ndarray, centre: int) -> np.ndarray:
    """Larger for lower pixels, then for those nearer to the centre column, then further right."""
    return row * ROW_KEY + ROW_KEY - 2 - 2 * np.abs(columns - centre) + (columns > centre)


def pixel_of_key(key: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(column, row)."""
    distance = (ROW_KEY - 1 - key % ROW_KEY) // 2
    return centre + np.where(key % 2, distance, -distance), key // ROW_KEY


def limit_to_windows(logits: Tensor, windows: Tensor) -> Tensor:
    """logits [..., H, W]; windows [..., (left, top, right, bottom)]."""
    rows, columns = (torch.arange(cells, device=logits.device) for cells in logits.shape[-2:])
    left, top, right, bottom = windows[..., None, None].unbind(-3)
    inside = ((rows[:, None] >= top) & (rows[:, None] < bottom)) & (
        (columns >= left) & (columns < right)
    )
    return torch.where(inside, logits, OUTSIDE_LOGIT)


def assign_pixels(candidates: MaskCandidates) -> Ownership:
    """A pixel goes to the thing with the largest rank * mask if that exceeds 0.5, else to stuff."""
    if tuned() and triton_runs(candidates.features) and len(candidates.ranks):
        from pansr_core.kernels.ownership_triton import assign_triton

        return assign_triton(candidates)
    if tuned() and candidates.features.is_cpu:
        from pansr_core.kernels.ownership_cpu import assign_cpu

        return assign_cpu(candidates)
    return _assign_plain(candidates)


def _assign_plain(candidates: MaskCandidates) -> Ownership:
    device = candidates.features.device
    size = candidates.output_size
    counts = np.zeros((4, len(candidates.ranks)), np.int64)
    best = torch.full(size, -1.0, device=device)
    owners = torch.zeros(size, dtype=torch.int16, device=device)
    is_on = torch.zeros(size, dtype=torch.bool, device=device)
    for query in np.argsort(candidates.is_thing, kind="stable").tolist():
        logits = torch.einsum(
            "d,dhw->hw", candidates.embeddings[query], candidates.features
        ).float()
        logits = limit_to_windows(logits, torch.as_tensor(candidates.windows[query], device=device))
        padded = F.interpolate(logits[None, None], scale_factor=MASK_STRIDE, mode="bilinear")
        cropped = padded[..., : candidates.input_size[0], : candidates.input_size[1]]
        mask = F.interpolate(cropped, size, mode="bilinear")[0, 0].sigmoid()
        score = mask * float(candidates.ranks[query])
        if candidates.is_thing[query]:  # doubled, a score above 0.5 beats all stuff
            score = torch.where(score > 0.5, 2 * score, -1)
        wins = score > best
        best = torch.maximum(best, score)
        is_on = torch.where(wins, mask >= 0.5, is_on)
        owners.masked_fill_(wins, query + 1)
        counts[MASK_AREA, query] = int((mask >= 0.5).sum())

    for query, centre in enumerate(candidates.centre_columns):
        owned = owners == query + 1
        rows, columns = (owned & is_on).nonzero().T.cpu().numpy()
        counts[OWNED_AREA, query] = int(owned.sum())
        counts[AREA, query] = len(rows)
        if candidates.is_thing[query]:
            counts[LOWEST, query] = pixel_key(rows, columns, centre).max(initial=0)
    return Ownership(owners * is_on, counts)
