"""The merge's two bilinear resizes and the crop between them, as one three-tap filter per axis."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pansr_core.kernels.mask_candidates import MASK_STRIDE, MaskCandidates


class Taps(NamedTuple):
    cells: Tensor  # [pixels, 3] int32, never falling along either axis
    weights: Tensor  # [pixels, 3] float32
    first_pixel: np.ndarray  # [cells + 1]: the first pixel that reads this cell or a later one
    end_pixel: np.ndarray  # [cells + 1]: one past the last pixel that reads an earlier cell


def _bilinear(targets: np.ndarray, scale: float, sources: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target [...], its two sources [..., 2] and their weights [..., 2]."""
    position = np.clip((targets + 0.5) * scale - 0.5, 0, sources - 1)
    before = position.astype(np.int64)
    indices = np.stack([before, np.minimum(before + 1, sources - 1)], axis=-1)
    fraction = position - before
    return indices, np.stack([1 - fraction, fraction], axis=-1)


@functools.lru_cache(maxsize=32)
def _axis_taps(cells: int, inputs: int, outputs: int, device: torch.device) -> Taps:
    pixels = np.arange(outputs)
    middle, outer_weights = _bilinear(pixels, inputs / outputs, inputs)
    sources, inner_weights = _bilinear(middle, 1 / MASK_STRIDE, cells)
    first = sources[:, :1, :1]
    weights = np.zeros((outputs, 3))
    np.add.at(
        weights, (pixels[:, None, None], sources - first), outer_weights[..., None] * inner_weights
    )
    taps = np.minimum(first[:, 0] + np.arange(3), cells - 1)
    edges = np.arange(cells + 1)
    return Taps(
        torch.tensor(taps, dtype=torch.int32, device=device),
        torch.tensor(weights, dtype=torch.float32, device=device),
        np.searchsorted(taps[:, 2], edges),
        np.searchsorted(taps[:, 0], edges),
    )


def resampling(candidates: MaskCandidates) -> tuple[Taps, Taps, np.ndarray]:
    """The filters down and across, and the output pixels [K, 4] that each window reaches."""
    device = candidates.features.device
    _, grid_height, grid_width = candidates.features.shape
    input_height, input_width = candidates.input_size
    output_height, output_width = candidates.output_size
    down = _axis_taps(grid_height, input_height, output_height, device)
    across = _axis_taps(grid_width, input_width, output_width, device)
    left, top, right, bottom = candidates.windows.T
    edges = [
        across.first_pixel[left],
        down.first_pixel[top],
        across.end_pixel[right],
        down.end_pixel[bottom],
    ]
    return down, across, np.stack(edges, axis=1)
