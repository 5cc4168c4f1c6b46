"""Convolutions, with Winograd's algorithm on the CPU and fused activations on the GPU."""

import torch
from torch import Tensor, nn

from pansr_core.kernels.dispatch import tuned_inference
from pansr_core.kernels.winograd import winograd, winograd_pays


def convolve(maps: Tensor, conv: nn.Conv2d) -> Tensor:
    """`conv(maps)`, of maps [B, C, H, W]."""
    if tuned_inference() and maps.is_cpu and winograd_pays(maps, conv):
        return winograd(maps, conv)
    return conv(maps)


def convolve_relu(maps: Tensor, conv: nn.Conv2d, shortcut: Tensor | None = None) -> Tensor:
    """`relu(conv(maps) + shortcut)`."""
    if tuned_inference() and maps.is_cuda:
        assert not isinstance(conv.padding, str)
        layout = (conv.stride, conv.padding, conv.dilation, conv.groups)
        if shortcut is None:
            return torch.cudnn_convolution_relu(maps, conv.weight, conv.bias, *layout)
        return torch.cudnn_convolution_add_relu(maps, conv.weight, shortcut, 1, conv.bias, *layout)
    output = convolve(maps, conv)
    if shortcut is not None:
        output += shortcut
    return output.relu_()
