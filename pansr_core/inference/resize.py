"""From a picture of any size to the network's input."""

import torch.nn.functional as F
from torch import Tensor

from pansr_core.model.inputs import normalise_and_pad


def input_size(height: int, width: int, short_side: int) -> tuple[int, int]:
    """The short side as asked, unless the long side would be more than twice that."""
    scale = min(short_side / min(height, width), 2 * short_side / max(height, width))
    return max(1, int(height * scale + 0.5)), max(1, int(width * scale + 0.5))


def network_input(rgb: Tensor, size: tuple[int, int]) -> Tensor:
    """[H, W, 3] uint8 -> [1, 3, padded size], resized as Pillow's bilinear filter does it."""
    images = rgb[None].permute(0, 3, 1, 2)
    if images.shape[2:] != size:
        # Only the CPU has an 8-bit version.
        images = images if images.is_cpu else images.float()
        images = F.interpolate(images, size, mode="bilinear", antialias=True).round()
    return normalise_and_pad(images)
