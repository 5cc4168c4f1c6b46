"""Pixel ownership on the CPU: each mask is made and resized only where the outcome is open."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import minimum_filter1d
from scipy.special import expit
from torch import Tensor

from pansr_core.kernels.mask_candidates import (
    AREA,
    LOWEST,
    MASK_AREA,
    OUTSIDE_LOGIT,
    OWNED_AREA,
    MaskCandidates,
    Ownership,
    pixel_key,
)
from pansr_core.kernels.mask_resampling import Taps, resampling

_SAFETY = 0.99  # so that rounding cannot undo a bound
_LEAST_LOGIT = -80  # far below this the sigmoid is denormal, which is many times slower


class _Region(NamedTuple):
    """The output pixels that one query can own."""

    columns: slice
    contested: list[slice]  # bands of rows where its mask must be worked out
    settled: list[slice]  # bands of rows where its mask is on throughout, and no other stuff wins


def assign_cpu(candidates: MaskCandidates) -> Ownership:
    down, across, reach = resampling(candidates)
    window_logits = _window_logits(candidates)
    regions = _regions(candidates, window_logits, down, across, reach)
    counts = np.zeros((4, len(candidates.ranks)), np.int64)
    best = np.zeros(candidates.output_size, np.float32)
    owners = np.zeros(candidates.output_size, np.int16)

    for query in sorted(regions, key=lambda query: bool(candidates.is_thing[query])):
        region = regions[query]
        for rows in region.settled:
            owners[rows] = query + 1
            counts[MASK_AREA, query] += owners[rows].size
        left, top, _, _ = candidates.windows[query].tolist()
        by_column = torch.from_numpy(np.ascontiguousarray(window_logits[query].T))
        full_width = _resize_rows(by_column, across, region.columns, left).T.contiguous()
        for rows in region.contested:
            area = (rows, region.columns)
            logits = _resize_rows(full_width, down, rows, top)
            score = logits.clamp_min_(_LEAST_LOGIT).sigmoid_().numpy()
            counts[MASK_AREA, query] += np.count_nonzero(score >= 0.5)
            score *= candidates.ranks[query]
            if candidates.is_thing[query]:  # doubled, a score above 0.5 beats all stuff
                score = np.where(score > 0.5, 2 * score, np.float32(0))
            np.copyto(owners[area], query + 1, where=score > best[area])
            cv2.max(best[area], score, dst=best[area])

    for query, region in regions.items():
        for rows in region.settled + region.contested:
            area = (rows, region.columns)
            is_owned = owners[area] == query + 1
            owned_px = np.count_nonzero(is_owned)
            counts[OWNED_AREA, query] += owned_px
            counts[AREA, query] += owned_px
            if owned_px and candidates.is_thing[query]:
                counts[LOWEST, query] = _lowest(is_owned, area, candidates.centre_columns[query])
            elif owned_px and rows in region.contested:
                # Only stuff can own a pixel where its mask is off.
                is_off = is_owned & (best[area] < 0.5 * candidates.ranks[query])
                counts[AREA, query] -= np.count_nonzero(is_off)
                np.copyto(owners[area], 0, where=is_off)
    return Ownership(torch.from_numpy(owners), counts)


def _lowest(is_owned: np.ndarray, area: tuple[slice, slice], centre_column: int) -> int:
    row = int(np.flatnonzero(is_owned.any(1))[-1])
    columns = np.flatnonzero(is_owned[row]) + area[1].start
    return pixel_key(row + area[0].start, columns, centre_column).max()


def _resize_rows(table: Tensor, taps: Taps, pixels: slice, first_cell: int) -> Tensor:
    """`table` holds a window's cells, with one row of OUTSIDE_LOGIT before and after them."""
    rows = taps.cells.numpy()[pixels] - (first_cell - 1)
    rows = np.minimum(np.maximum(rows, 0), len(table) - 1)  # np.clip costs more on so few
    weights = torch.from_numpy(taps.weights.numpy()[pixels])
    return F.embedding_bag(torch.from_numpy(rows), table, per_sample_weights=weights, mode="sum")


def _is_unlimited(candidates: MaskCandidates) -> np.ndarray:
    _, grid_height, grid_width = candidates.features.shape
    return (candidates.windows == (0, 0, grid_width, grid_height)).all(1)


def _window_logits(candidates: MaskCandidates) -> list[np.ndarray]:
    """Each query's logits in its window, with a border of OUTSIDE_LOGIT."""
    features = candidates.features.permute(1, 2, 0).contiguous()
    is_unlimited = _is_unlimited(candidates)
    whole_maps = features @ candidates.embeddings[is_unlimited].T
    unlimited = iter(whole_maps.permute(2, 0, 1).numpy())
    cells = features.numpy()
    embeddings = candidates.embeddings.numpy()
    results = []
    for query, (left, top, right, bottom) in enumerate(candidates.windows.tolist()):
        logits = np.full((bottom - top + 2, right - left + 2), OUTSIDE_LOGIT, np.float32)
        if is_unlimited[query]:
            logits[1:-1, 1:-1] = next(unlimited)
        else:
            logits[1:-1, 1:-1] = cells[top:bottom, left:right].dot(embeddings[query])
        results.append(logits)
    return results


def _regions(
    candidates: MaskCandidates,
    window_logits: list[np.ndarray],
    down: Taps,
    across: Taps,
    reach: np.ndarray,
) -> dict[int, _Region]:
    """Of the queries that reach any pixel. Most rows are all water or all sky, and settled."""
    is_unlimited_stuff = _is_unlimited(candidates) & ~candidates.is_thing
    rivals = np.zeros(candidates.output_size[0], int)  # how much stuff may win in each row
    regions = {}
    for query, (left, top, right, bottom) in enumerate(reach.tolist()):
        if right > left and bottom > top:
            regions[query] = _Region(slice(left, right), [slice(top, bottom)], [])
            if not candidates.is_thing[query] and not is_unlimited_stuff[query]:
                rivals[top:bottom] += 1

    stuff = np.flatnonzero(is_unlimited_stuff).tolist()
    if not stuff:
        return regions
    read_columns = int(across.cells[-1, -1]) + 1  # the rest is the input's padding
    logits = np.stack([window_logits[query][1:-1, 1 : 1 + read_columns] for query in stuff])
    matters, is_on = _bounds_by_row(logits, candidates.ranks[stuff], down)
    rivals += matters.sum(0)
    is_settled = is_on & (rivals == 1)
    is_contested = matters & ~is_settled
    for index, query in enumerate(stuff):
        columns = regions[query].columns
        regions[query] = _Region(columns, _bands(is_contested[index]), _bands(is_settled[index]))
    return regions


def _bounds_by_row(
    logits: np.ndarray, ranks: np.ndarray, down: Taps
) -> tuple[np.ndarray, np.ndarray]:
    """For stuff [K, H, W], by output row: whether it may be on or win, and whether it is all on.

    Resizing only averages, so a row's least and greatest logits bound those of its pixels.
    """
    least = expit(logits.min(2))
    greatest = expit(logits.max(2))
    # Some query scores this much at every pixel that reads the row, and at most two on each side.
    assured = minimum_filter1d(least * ranks[:, None], 5, axis=1).max(0)
    matters = greatest >= _SAFETY * np.minimum(assured / ranks[:, None], 0.5)
    is_on = _SAFETY * least >= 0.5
    cells = down.cells.numpy()
    return matters[:, cells].any(2), is_on[:, cells].all(2)


def _bands(is_chosen: np.ndarray) -> list[slice]:
    """The runs of true rows."""
    edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))
    return [slice(start, end) for start, end in edges.reshape(-1, 2).tolist()]
