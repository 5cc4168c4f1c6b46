"""The largest value around each cell, by which peaks are found."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import tuned_inference


def neighbourhood_max(maps: Tensor, window: int) -> Tensor:
    """[B, 1, H, W] -> the same: the maximum over `window` by `window` cells, an odd number."""
    if tuned_inference() and maps.is_cpu:  # torch pools one channel without vector instructions
        square = np.ones((window, window), np.uint8)
        dilated = [cv2.dilate(picture, square) for picture in maps[:, 0].contiguous().numpy()]
        return torch.from_numpy(np.stack(dilated))[:, None]
    return F.max_pool2d(maps, window, stride=1, padding=window // 2)
