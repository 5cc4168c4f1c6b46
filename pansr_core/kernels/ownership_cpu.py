"""Pixel ownership on the CPU: each mask is made and resized only where it exists."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from pansr_core.kernels.mask_resampling import Taps, resampling
from pansr_core.kernels.ownership import (
    AREA,
    LOWEST,
    MASK_AREA,
    OUTSIDE_LOGIT,
    OWNED_AREA,
    Claims,
    Ownership,
    pixel_key,
)


def _resize_rows(table: torch.Tensor, taps: Taps, pixels: slice, first_cell: int) -> torch.Tensor:
    """`table` holds a window's cells, with one row of OUTSIDE_LOGIT before and after them."""
    rows = np.clip(taps.cells.numpy()[pixels] - (first_cell - 1), 0, len(table) - 1)
    weights = torch.from_numpy(taps.weights.numpy()[pixels])
    return F.embedding_bag(torch.from_numpy(rows), table, per_sample_weights=weights, mode="sum")


def assign_cpu(claims: Claims) -> Ownership:
    down, across, reach = resampling(claims)
    features = claims.features.permute(1, 2, 0).contiguous()
    counts = np.zeros((4, len(claims.ranks)), np.int64)
    best = np.full(claims.output_size, -1, np.float32)
    owners = np.zeros(claims.output_size, np.int16)
    areas = {
        query: (slice(top, bottom), slice(left, right))
        for query, (left, top, right, bottom) in enumerate(reach.tolist())
        if right > left and bottom > top
    }

    for query in sorted(areas, key=lambda query: bool(claims.is_thing[query])):
        area, (left, top, right, bottom) = areas[query], claims.windows[query].tolist()
        cells = np.full((right - left + 2, bottom - top + 2), OUTSIDE_LOGIT, np.float32)
        cells[1:-1, 1:-1] = (features[top:bottom, left:right] @ claims.embeddings[query]).numpy().T
        wide = _resize_rows(torch.from_numpy(cells), across, area[1], left)
        logits = _resize_rows(wide.T.contiguous(), down, area[0], top)
        # Far below this the sigmoid is denormal, which is many times slower.
        score = logits.clamp_min_(-80).sigmoid_().numpy()
        counts[MASK_AREA, query] = np.count_nonzero(score >= 0.5)
        score *= claims.ranks[query]
        if claims.is_thing[query]:
            score = np.where(score > 0.5, 2 * score, np.float32(-1))
        np.copyto(owners[area], query + 1, where=score > best[area])
        cv2.max(best[area], score, dst=best[area])

    for query, area in areas.items():
        owned = owners[area] == query + 1
        counts[[OWNED_AREA, AREA], query] = count = np.count_nonzero(owned)
        if count and claims.is_thing[query]:
            row = int(np.flatnonzero(owned.any(1))[-1])
            columns = np.flatnonzero(owned[row]) + area[1].start
            keys = pixel_key(row + area[0].start, columns, claims.centre_columns[query])
            counts[LOWEST, query] = keys.max()
        elif count:  # only stuff can own a pixel where its mask is off
            is_off = owned & (best[area] < 0.5 * claims.ranks[query])
            counts[AREA, query] -= np.count_nonzero(is_off)
            np.copyto(owners[area], 0, where=is_off)
    return Ownership(torch.from_numpy(owners), counts)
