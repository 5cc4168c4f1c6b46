"""Adding a coarse map to a fine one."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import constant, triton_runs, tuned_inference


@constant
def _resize_matrix(old: int, new: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    matrix = F.interpolate(torch.eye(old, device=device)[None], new, mode="linear")[0]
    return matrix.T.contiguous().to(dtype)


def add_upsampled(maps: Tensor, coarse: Tensor) -> Tensor:
    """`maps` plus `coarse` resized bilinearly, both [B, C, H, W]. May overwrite `maps`."""
    if tuned_inference() and triton_runs(maps):
        # Two matrix products are several times faster on a GPU than torch's resize.
        down, across = (
            _resize_matrix(old, new, maps.dtype, maps.device)
            for old, new in zip(coarse.shape[2:], maps.shape[2:], strict=True)
        )
        rows = (down @ coarse.permute(0, 2, 3, 1).flatten(2)).view(
            -1, coarse.shape[3], maps.shape[1]
        )
        result = maps.permute(0, 2, 3, 1).contiguous()
        result.flatten(0, 1).baddbmm_(across.expand(len(rows), -1, -1), rows)
        return result.permute(0, 3, 1, 2)
    if coarse.shape[2:] != maps.shape[2:]:
        coarse = coarse.contiguous(memory_format=torch.channels_last)
        coarse = F.interpolate(coarse, maps.shape[2:], mode="bilinear")
    return maps.add_(coarse)
