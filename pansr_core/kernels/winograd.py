"""3x3 convolution by Winograd's F(6x6, 3x3): 64 multiplications for a tile instead of 324."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from pansr_core.kernels.dispatch import constant

# The side of a tile, after and before the convolution.
_OUT = 6
_IN = 8
_BLOCK_ELEMENTS = 50_000  # tiles times channels that are transformed together, within the cache


def winograd_pays(maps: Tensor, conv: nn.Conv2d) -> bool:
    """Narrow layers are bound by the tile transforms, small maps by the weights' transform."""
    is_3x3 = conv.kernel_size == (3, 3) and conv.padding == (1, 1)
    is_dense = conv.stride == (1, 1) and conv.dilation == (1, 1) and conv.groups == 1
    is_wide = min(conv.in_channels, conv.out_channels) >= 128
    return is_3x3 and is_dense and is_wide and maps.shape[2] * maps.shape[3] >= 1500


@constant
def _transforms() -> tuple[Tensor, Tensor, Tensor]:
    """Toom-Cook matrices for the input, the weights and the output."""
    points = np.array([0, 1, -1, 2, -2, 0.5, -0.5])  # the least rounding error of the usual sets

    def evaluation(terms: int) -> np.ndarray:
        at_infinity = np.eye(terms)[-1]
        return np.vstack([np.vander(points, terms, increasing=True), at_infinity])

    def as_tensor(matrix: np.ndarray) -> Tensor:
        return torch.tensor(matrix).float().contiguous()

    for_input = as_tensor(np.linalg.inv(evaluation(_IN)).T)
    for_weights = as_tensor(np.kron(evaluation(3), evaluation(3)))
    for_output = as_tensor(evaluation(_OUT).T)
    return for_input, for_weights, for_output


def winograd(maps: Tensor, conv: nn.Conv2d) -> Tensor:
    """Works on a few rows of tiles at a time. Every transform is a product on a strided view."""
    for_input, for_weights, for_output = _transforms()
    batch, channels, height, width = maps.shape
    outputs = conv.out_channels
    # Transformed each time: keeping them would take seven times the weights' memory.
    weights = for_weights @ conv.weight.permute(2, 3, 1, 0).reshape(9, -1)
    weights = weights.view(_IN, _IN, channels, outputs)

    # One spare tile to a row makes the step between tiles the same across the ends of rows.
    across = math.ceil(width / _OUT) + 1
    down = max(1, round(_BLOCK_ELEMENTS / (across * min(channels, 256))))
    down = min(down, math.ceil(height / _OUT))
    halves = maps.new_zeros(_IN, down * across * _OUT + 2, channels)
    products = maps.new_empty(_IN, _IN, down * across, outputs)
    spectra = maps.new_empty(down * across, _IN, channels)
    mixed = maps.new_empty(_OUT, _IN, down, across, outputs)
    result = maps.new_empty(batch, height, width, outputs)
    whole_tiles = width // _OUT
    for source, target in zip(maps.permute(0, 2, 3, 1).flatten(2), result, strict=True):
        for block in range(0, height, down * _OUT):
            tops = range(block, min(block + down * _OUT, height), _OUT)
            # The input transform down the columns.
            for row, top in enumerate(tops):
                first = max(top - 1, 0)
                end = min(top + _IN - 1, height)
                half = halves[:, row * across * _OUT + 1 :][:, :width].flatten(1)
                torch.mm(for_input[:, first - top + 1 : end - top + 1], source[first:end], out=half)
            # The same along the rows, and the products with the weights.
            for half, factors, product in zip(halves, weights, products, strict=True):
                tiles = half.unfold(0, _IN, _OUT).mT
                torch.bmm(for_input.expand(len(tiles), -1, -1), tiles, out=spectra)
                torch.bmm(spectra.transpose(0, 1), factors, out=product)
            # The output transform, down the columns and then along the rows.
            torch.mm(for_output, products.flatten(1), out=mixed.flatten(1))
            for y in range(block, min(block + down * _OUT, height)):
                tiles = mixed[y % _OUT, :, (y - block) // _OUT].transpose(0, 1)
                line = target[y, : whole_tiles * _OUT].view(whole_tiles, _OUT, outputs)
                torch.bmm(for_output.expand(whole_tiles, -1, -1), tiles[:whole_tiles], out=line)
                torch.mm(
                    for_output[: width % _OUT],
                    tiles[whole_tiles],
                    out=target[y, whole_tiles * _OUT :],
                )
            if conv.bias is not None:
                target[block : block + down * _OUT] += conv.bias
    return result.permute(0, 3, 1, 2)
