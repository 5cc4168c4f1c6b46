"""What every network expects of its input."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import constant

SIZE_MULTIPLE = 32


@constant
def _imagenet_statistics(device: torch.device) -> Tensor:
    mean = [123.675, 116.28, 103.53]
    deviation = [58.395, 57.12, 57.375]
    return torch.tensor([mean, deviation], device=device)[:, :, None, None]


def normalise_and_pad(rgb: Tensor) -> Tensor:
    """[B, 3, H, W] from 0 to 255 -> float32, padded right and bottom to a multiple of 32."""
    mean, deviation = _imagenet_statistics(rgb.device)
    height, width = rgb.shape[-2:]
    padding = (0, -width % SIZE_MULTIPLE, 0, -height % SIZE_MULTIPLE)
    normalised = (rgb - mean) / deviation
    return F.pad(normalised, padding).contiguous(memory_format=torch.channels_last)
