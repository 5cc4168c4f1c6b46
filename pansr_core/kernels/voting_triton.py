"""Nearest centres without the votes-by-centres distance matrix."""

import triton
import triton.language as tl
from torch import Tensor

_BLOCK = 256


@triton.jit(do_not_specialize=["cells", "count"])
def nearest_kernel(  # type: ignore[no-untyped-def]
    votes, vote_levels, limits, centres, levels, output, cells, count, BLOCK: tl.constexpr
):
    image = tl.program_id(1)
    cell = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    real = cell < cells
    vote = image * cells + cell
    x = tl.load(votes + 2 * vote, mask=real)
    y = tl.load(votes + 2 * vote + 1, mask=real)
    level = tl.load(vote_levels + cell, mask=real).to(tl.int32)
    least = tl.load(limits + vote, mask=real)
    nearest = tl.zeros((BLOCK,), tl.int32) + count
    for index in range(count):
        centre = image * count + index
        dx = x - tl.load(centres + 2 * centre)
        dy = y - tl.load(centres + 2 * centre + 1)
        distance = dx * dx + dy * dy
        nearer = (distance < least) & (level == tl.load(levels + centre).to(tl.int32))
        least = tl.where(nearer, distance, least)
        nearest = tl.where(nearer, index, nearest)
    tl.store(output + vote, nearest, mask=real)


def nearest_centre_triton(
    votes: Tensor, vote_levels: Tensor, limits: Tensor, centres: Tensor, levels: Tensor
) -> Tensor:
    batch, cells = limits.shape
    output = levels.new_empty(batch, cells)
    inputs = (tensor.contiguous() for tensor in (votes, vote_levels, limits, centres, levels))
    nearest_kernel[triton.cdiv(cells, _BLOCK), batch](
        *inputs, output, cells, levels.shape[1], BLOCK=_BLOCK
    )
    return output
