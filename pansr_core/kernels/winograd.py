"""3x3 convolution by Winograd's F(6x6, 3x3): 64 multiplications for a tile instead of 324."""

import numpy as np
import torch
from torch import Tensor, nn

from pansr_core.kernels.dispatch import constant

_OUT, _IN = 6, 8  # the side of a tile, after and before the convolution
_BLOCK_ELEMENTS = 2**15  # tiles times channels that are transformed together, within the cache


def winograd_pays(maps: Tensor, conv: nn.Conv2d) -> bool:
    """Narrow layers are bound by the tile transforms, small maps by the weights' transform."""
    return (
        (conv.kernel_size, conv.stride, conv.padding, conv.dilation, conv.groups)
        == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and min(conv.in_channels, conv.out_channels) >= 64
        and maps.shape[2] * maps.shape[3] >= 1500
    )


@constant
def _transforms() -> tuple[Tensor, Tensor, Tensor]:
    """Toom-Cook matrices for the input, the weights and the output."""
    points = np.array([0, 1, -1, 2, -2, 0.5, -0.5])  # the least rounding error of the usual sets

    def evaluation(terms: int) -> np.ndarray:
        at_infinity = np.eye(terms)[-1]
        return np.vstack([np.vander(points, terms, increasing=True), at_infinity])

    weights = np.kron(evaluation(3), evaluation(3))
    matrices = (np.linalg.inv(evaluation(_IN)).T, weights, evaluation(_OUT).T)
    for_input, for_weights, for_output = (torch.tensor(m).float().contiguous() for m in matrices)
    return for_input, for_weights, for_output


def _both_axes(matrix: Tensor, tiles: Tensor, scratch: Tensor, result: Tensor) -> Tensor:
    """matrix @ tile @ matrix.T for tiles [8, 8, n], into the start of the flat `result`."""
    side, count = len(matrix), tiles.numel() // _IN**2
    half = scratch[: side * _IN * count].view(side, -1)
    torch.mm(matrix, tiles.view(_IN, -1), out=half)
    output = result[: side * side * count].view(side, side, count)
    return torch.bmm(matrix.expand(side, -1, -1), half.view(side, _IN, count), out=output)


def winograd(maps: Tensor, conv: nn.Conv2d) -> Tensor:
    for_input, for_weights, for_output = _transforms()
    batch, channels, height, width = maps.shape
    outputs = conv.out_channels
    # Transformed each time: keeping them would take seven times the weights' memory.
    weights = for_weights @ conv.weight.permute(2, 3, 1, 0).reshape(9, -1)
    weights = weights.view(_IN**2, channels, outputs)

    across, widest = -(-width // _OUT), max(channels, outputs)
    down = max(1, round(_BLOCK_ELEMENTS / (across * min(widest, 256))))
    strip = maps.new_zeros(down * _OUT + 2, across * _OUT + 2, channels)
    first, second = maps.new_empty(2, _IN**2 * down * across * widest)
    result = maps.new_empty(batch, height, width, outputs)
    whole = width // _OUT
    for source, target in zip(maps.permute(0, 2, 3, 1), result, strict=True):
        strip[0] = 0
        for top in range(0, height, down * _OUT):
            rows = min(down * _OUT, height - top)
            lines = source[max(top - 1, 0) : top + rows + 1]
            start = int(top == 0)
            strip[start : start + len(lines), 1 : width + 1] = lines
            strip[start + len(lines) :] = 0
            tiles = strip.unfold(0, _IN, _OUT).unfold(1, _IN, _OUT)[: -(-rows // _OUT)]
            tiles = tiles.permute(3, 4, 0, 1, 2)
            gathered = first[: tiles.numel()].view(tiles.shape).copy_(tiles)

            spectra = _both_axes(for_input, gathered, second, first).view(_IN**2, -1, channels)
            products = second[: spectra.numel() // channels * outputs].view(_IN**2, -1, outputs)
            torch.bmm(spectra, weights, out=products)
            done = _both_axes(for_output, products, first, second)

            done = done.view(_OUT, _OUT, -1, across, outputs).permute(2, 0, 3, 1, 4)
            for line, tile_line in zip(target[top : top + rows].split(_OUT), done, strict=True):
                line[:, : whole * _OUT].unflatten(1, (whole, _OUT)).copy_(
                    tile_line[: len(line), :whole]
                )
                line[:, whole * _OUT :] = tile_line[: len(line), -1, : width - whole * _OUT]
    return (result if conv.bias is None else result.add_(conv.bias)).permute(0, 3, 1, 2)
