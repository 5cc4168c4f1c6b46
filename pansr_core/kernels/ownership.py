"""Which query owns each pixel of the original picture (steps 1 and 4 of the panoptic merge)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import triton_runs, tuned
from pansr_core.kernels.mask_candidates import (
    AREA,
    LOWEST,
    MASK_AREA,
    MASK_STRIDE,
    OUTSIDE_LOGIT,
    OWNED_AREA,
    MaskCandidates,
    Ownership,
    pixel_key,
)
from pansr_core.kernels.ownership_cpu import assign_cpu


def limit_to_windows(logits: Tensor, windows: Tensor) -> Tensor:
    """logits [..., H, W]; windows [..., (left, top, right, bottom)]."""
    rows = torch.arange(logits.shape[-2], device=logits.device)[:, None]
    columns = torch.arange(logits.shape[-1], device=logits.device)
    left, top, right, bottom = windows[..., None, None].unbind(-3)
    is_in_rows = (rows >= top) & (rows < bottom)
    is_in_columns = (columns >= left) & (columns < right)
    return torch.where(is_in_rows & is_in_columns, logits, OUTSIDE_LOGIT)


def assign_pixels(candidates: MaskCandidates) -> Ownership:
    """A pixel goes to the thing with the largest rank * mask if that exceeds 0.5, else to stuff."""
    if tuned() and triton_runs(candidates.features) and len(candidates.ranks):
        from pansr_core.kernels.ownership_triton import assign_triton

        return assign_triton(candidates)
    if tuned() and candidates.features.is_cpu:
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
        logits = torch.einsum("d,dhw->hw", candidates.embeddings[query], candidates.features)
        window = torch.as_tensor(candidates.windows[query], device=device)
        logits = limit_to_windows(logits.float(), window)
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
    return Ownership(owners.masked_fill_(~is_on, 0), counts)
