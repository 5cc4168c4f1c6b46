"""Object-centric masks: a proposal's mask exists only in its slightly grown box."""

import torch
from torch import Tensor

# A box grows by this share of its size, and at least by this many cells.
_GROWTH = {"relaxed": (0.1, 2), "strict": (0, 0), "global": (0, 1e6)}


def mask_windows(boxes: Tensor, is_limited: Tensor, height: int, width: int, masks: str) -> Tensor:
    """The cells where each mask exists: [..., (left, top, right, bottom)], the ends exclusive.

    boxes [..., (cx, cy, w, h)]; where `is_limited` [...] is false, the window is the whole grid.
    """
    left, right = _span(boxes[..., 0], boxes[..., 2], is_limited, width, masks)
    top, bottom = _span(boxes[..., 1], boxes[..., 3], is_limited, height, masks)
    return torch.stack([left, top, right, bottom], dim=-1).int()


def _span(
    centres: Tensor, sizes: Tensor, is_limited: Tensor, cells: int, masks: str
) -> tuple[Tensor, Tensor]:
    """Along one axis: the first cell, and one past the last."""
    share, least_cells = _GROWTH[masks]
    growth = (share * sizes).clamp_min(least_cells / cells)
    reach = torch.where(is_limited, (sizes + growth) / 2, 2)
    first = ((centres - reach) * (cells - 1)).ceil()
    last = ((centres + reach) * (cells - 1)).floor()
    return first.clamp(0, cells), (last + 1).clamp(0, cells)
