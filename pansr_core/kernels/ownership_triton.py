"""Pixel ownership in one pass over the output, with no full-size mask in memory."""

import numpy as np
import torch
import triton
import triton.language as tl

from pansr_core.kernels.mask_candidates import OUTSIDE_LOGIT, ROW_KEY, MaskCandidates, Ownership
from pansr_core.kernels.mask_resampling import resampling

_ROWS = 16
_COLUMNS = 64
# A query's record: reach (4), window (4), is_thing, centre column, and the bits of its rank.
_RECORD = 11


@triton.jit
def _reaches(record, top, left, ROWS: tl.constexpr, COLUMNS: tl.constexpr):  # type: ignore[no-untyped-def]
    across = (tl.load(record) < left + COLUMNS) & (tl.load(record + 2) > left)
    return across & (tl.load(record + 1) < top + ROWS) & (tl.load(record + 3) > top)


@triton.jit(do_not_specialize=["queries", "grid_height", "grid_width", "height", "width"])
def assign_kernel(  # type: ignore[no-untyped-def]
    logits, records, row_cells, row_weights, column_cells, column_weights, output, counts,
    queries, grid_height, grid_width, height, width,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, RECORD: tl.constexpr,
    OUTSIDE: tl.constexpr, KEY: tl.constexpr,
):  # fmt: skip
    """One tile of pixels: first each pixel's owner, then the counts of the tile's owners."""
    top = tl.program_id(1) * ROWS
    left = tl.program_id(0) * COLUMNS
    row = top + tl.arange(0, ROWS)[:, None]
    column = left + tl.arange(0, COLUMNS)[None, :]
    real = (row < height) & (column < width)
    row_taps = 3 * tl.minimum(row, height - 1)
    column_taps = 3 * tl.minimum(column, width - 1)
    best = tl.full((ROWS, COLUMNS), -1.0, tl.float32)
    owner = tl.full((ROWS, COLUMNS), -1, tl.int32)
    is_on = tl.zeros((ROWS, COLUMNS), tl.int32)

    for query in range(queries):
        record = records + query * RECORD
        if _reaches(record, top, left, ROWS, COLUMNS):
            grid = logits + query * grid_height * grid_width
            logit = tl.zeros((ROWS, COLUMNS), tl.float32)
            for i in tl.static_range(3):
                y = tl.load(row_cells + row_taps + i)
                y_inside = (y >= tl.load(record + 5)) & (y < tl.load(record + 7))
                line = tl.zeros((ROWS, COLUMNS), tl.float32)
                for j in tl.static_range(3):
                    x = tl.load(column_cells + column_taps + j)
                    inside = y_inside & (x >= tl.load(record + 4)) & (x < tl.load(record + 6))
                    cell = tl.load(grid + y * grid_width + x, mask=inside, other=OUTSIDE)
                    line += cell.to(tl.float32) * tl.load(column_weights + column_taps + j)
                logit += line * tl.load(row_weights + row_taps + i)
            mask_on = (real & (logit >= 0)).to(tl.int32)
            tl.atomic_add(counts + query, tl.sum(mask_on), sem="relaxed")
            score = tl.sigmoid(logit) * tl.load(record + 10).to(tl.float32, bitcast=True)
            if tl.load(record + 8) != 0:
                score = tl.where(score > 0.5, 2 * score, -1.0)
            wins = real & (score > best)
            best = tl.where(wins, score, best)
            owner = tl.where(wins, query, owner)
            is_on = tl.where(wins, mask_on, is_on)

    tl.store(output + row * width + column, (owner + 1) * is_on, mask=real)
    for query in range(tl.maximum(tl.min(owner), 0), tl.max(owner) + 1):
        record = records + query * RECORD
        if _reaches(record, top, left, ROWS, COLUMNS):
            owned = (owner == query).to(tl.int32)
            tl.atomic_add(counts + queries + query, tl.sum(owned), sem="relaxed")
            tl.atomic_add(counts + 2 * queries + query, tl.sum(owned * is_on), sem="relaxed")
            if tl.load(record + 8) != 0:
                aside = column - tl.load(record + 9)
                key = row * KEY + KEY - 2 - 2 * tl.abs(aside) + (aside > 0).to(tl.int32)
                tl.atomic_max(counts + 3 * queries + query, tl.max(key * owned), sem="relaxed")


def assign_triton(candidates: MaskCandidates) -> Ownership:
    down, across, reach = resampling(candidates)
    device = candidates.features.device
    height = int(candidates.output_size[0])
    width = int(candidates.output_size[1])
    logits = candidates.embeddings @ candidates.features.flatten(1)
    fields = [candidates.is_thing, candidates.centre_columns, candidates.ranks.view(np.int32)]
    records = np.column_stack([reach, candidates.windows, *fields]).astype(np.int32, order="C")
    owners = torch.empty(height, width, dtype=torch.int16, device=device)
    counts = torch.zeros(4, len(records), dtype=torch.int32, device=device)
    assign_kernel[triton.cdiv(width, _COLUMNS), triton.cdiv(height, _ROWS)](
        logits, torch.from_numpy(records).to(device, non_blocking=True),
        down.cells, down.weights, across.cells, across.weights, owners, counts,
        len(records), *candidates.features.shape[1:], height, width,
        ROWS=_ROWS, COLUMNS=_COLUMNS, RECORD=_RECORD, OUTSIDE=OUTSIDE_LOGIT, KEY=ROW_KEY,
    )  # fmt: skip
    return Ownership(owners, counts.cpu().numpy())
