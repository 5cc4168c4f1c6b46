"""Object-centric masks: a proposal's mask exists only in its slightly grown box."""

import torch
from torch import Tensor

from pansr_core.kernels.dispatch import constant


@constant
def _grid_size(height: int, width: int, device: torch.device) -> Tensor:
    return torch.tensor([width, height], dtype=torch.float32, device=device)


def mask_windows(boxes: Tensor, is_limited: Tensor, height: int, width: int) -> Tensor:
    """The cells where each mask exists: [..., (left, top, right, bottom)], the ends exclusive.

    boxes [..., (cx, cy, w, h)]; where `is_limited` [...] is false, the window is the whole grid.
    """
    centres, sizes, cells = boxes[..., :2], boxes[..., 2:], _grid_size(height, width, boxes.device)
    reach = torch.where(
        is_limited[..., None], (sizes + torch.maximum(0.1 * sizes, 2 / cells)) / 2, 2
    )
    first, last = (
        ((centres - reach) * (cells - 1)).ceil(),
        ((centres + reach) * (cells - 1)).floor(),
    )
    return torch.cat([first.minimum(cells), (last + 1).minimum(cells)], dim=-1).clamp_min(0).int()
