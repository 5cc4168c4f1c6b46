"""Object-centric masks: a proposal's mask exists only in its slightly grown box."""

import torch
from torch import Tensor

# A box grows by this share of its size, and at least by this many cells.
_GROWTH = {"relaxed": (0.1, 2), "strict": (0, 0), "global": (0, 1e6)}


def mask_windows(boxes: Tensor, is_limited: Tensor, height: int, width: int, masks: str) -> Tensor:
    """The cells where each mask exists: [..., (left, top, right, bottom)], the ends exclusive.

    boxes [..., (cx, cy, w, h)]; where `is_limited` [...] is false, the window is the whole grid.
    """
    limits = []
    (share, least) = _GROWTH[masks]
    for centre, size, cells in ((0, 2, width), (1, 3, height)):
        reach = (boxes[..., size] + (share * boxes[..., size]).clamp_min(least / cells)) / 2
        reach = torch.where(is_limited, reach, 2)
        first = ((boxes[..., centre] - reach) * (cells - 1)).ceil().clamp(0, cells)
        end = (((boxes[..., centre] + reach) * (cells - 1)).floor() + 1).clamp(0, cells)
        limits.append((first, end))
    (left, right), (top, bottom) = limits
    return torch.stack([left, top, right, bottom], dim=-1).int()
