"""Pixel ownership on the CPU: each mask is made and resized only where it exists."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import minimum_filter1d
from scipy.special import expit

from pansr_core.kernels.mask_resampling import Taps, resampling
from pansr_core.kernels.ownership import (
    AREA,
    LOWEST,
    MASK_AREA,
    OUTSIDE_LOGIT,
    OWNED_AREA,
    MaskCandidates,
    Ownership,
    pixel_key,
)


def _resize_rows(table: torch.Tensor, taps: Taps, pixels: slice, first_cell: int) -> torch.Tensor:
    """`table` holds a window's cells, with one row of OUTSIDE_LOGIT before and after them."""
    rows = np.minimum(np.maximum(taps.cells.numpy()[pixels] - (first_cell - 1), 0), len(table) - 1)
    weights = torch.from_numpy(taps.weights.numpy()[pixels])
    return F.embedding_bag(torch.from_numpy(rows), table, per_sample_weights=weights, mode="sum")


def _window_logits(candidates: MaskCandidates) -> list[np.ndarray]:
    """Each query's logits in its window, with a border of OUTSIDE_LOGIT."""
    features = candidates.features.permute(1, 2, 0).contiguous()
    is_whole = (candidates.windows == (0, 0, features.shape[1], features.shape[0])).all(1)
    whole = iter((features @ candidates.embeddings[is_whole].T).permute(2, 0, 1).numpy())
    cells = features.numpy()
    embeddings = candidates.embeddings.numpy()
    results = []
    for query, (left, top, right, bottom) in enumerate(candidates.windows.tolist()):
        logits = np.full((bottom - top + 2, right - left + 2), OUTSIDE_LOGIT, np.float32)
        logits[1:-1, 1:-1] = (
            next(whole) if is_whole[query] else cells[top:bottom, left:right].dot(embeddings[query])
        )
        results.append(logits)
    return results


def _contested_rows(candidates: MaskCandidates, logits: list[np.ndarray]) -> dict[int, np.ndarray]:
    """For stuff, the rows of cells where it matters. In the others it is off and surely beaten.

    Resizing only averages, so a row's least and greatest logits bound those of its pixels.
    """
    shape = tuple(cells + 2 for cells in candidates.features.shape[1:])
    stuff = [q for q in np.flatnonzero(~candidates.is_thing).tolist() if logits[q].shape == shape]
    if not stuff:
        return {}
    masks = expit(np.stack([logits[q][1:-1, 1:-1] for q in stuff]))
    ranks = candidates.ranks[stuff, None]
    assured = minimum_filter1d(masks.min(2) * ranks, 5, axis=1).max(0)
    matters = masks.max(2) >= 0.99 * np.minimum(assured / ranks, 0.5)
    return dict(zip(stuff, map(np.flatnonzero, matters), strict=True))


def assign_cpu(candidates: MaskCandidates) -> Ownership:
    down, across, reach = resampling(candidates)
    window_logits = _window_logits(candidates)
    for query, rows in _contested_rows(candidates, window_logits).items():
        reach[query, 1::2] = (
            (down.first_pixel[rows[0]], down.end_pixel[rows[-1] + 1]) if len(rows) else 0
        )
    counts = np.zeros((4, len(candidates.ranks)), np.int64)
    best = np.full(candidates.output_size, -1, np.float32)
    owners = np.zeros(candidates.output_size, np.int16)
    areas = {
        query: (slice(top, bottom), slice(left, right))
        for query, (left, top, right, bottom) in enumerate(reach.tolist())
        if right > left and bottom > top
    }

    for query in sorted(areas, key=lambda query: bool(candidates.is_thing[query])):
        area = areas[query]
        (left, top, _, _) = candidates.windows[query].tolist()
        cells = np.ascontiguousarray(window_logits[query].T)
        wide = _resize_rows(torch.from_numpy(cells), across, area[1], left)
        logits = _resize_rows(wide.T.contiguous(), down, area[0], top)
        # Far below this the sigmoid is denormal, which is many times slower.
        score = logits.clamp_min_(-80).sigmoid_().numpy()
        counts[MASK_AREA, query] = np.count_nonzero(score >= 0.5)
        score *= candidates.ranks[query]
        if candidates.is_thing[query]:
            score = np.where(score > 0.5, 2 * score, np.float32(-1))
        np.copyto(owners[area], query + 1, where=score > best[area])
        cv2.max(best[area], score, dst=best[area])

    for query, area in areas.items():
        owned = owners[area] == query + 1
        counts[[OWNED_AREA, AREA], query] = count = np.count_nonzero(owned)
        if count and candidates.is_thing[query]:
            row = int(np.flatnonzero(owned.any(1))[-1])
            columns = np.flatnonzero(owned[row]) + area[1].start
            keys = pixel_key(row + area[0].start, columns, candidates.centre_columns[query])
            counts[LOWEST, query] = keys.max()
        elif count:  # only stuff can own a pixel where its mask is off
            is_off = owned & (best[area] < 0.5 * candidates.ranks[query])
            counts[AREA, query] -= np.count_nonzero(is_off)
            np.copyto(owners[area], 0, where=is_off)
    return Ownership(torch.from_numpy(owners), counts)
