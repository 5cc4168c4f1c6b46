"""Normalisation together with the cheap step next to it, so that memory is crossed once."""

import torch
from torch import Tensor, nn

from pansr_core.kernels.dispatch import triton_runs, tuned_inference

_CPU_BLOCK_ELEMENTS = 2**18


def group_norm(maps: Tensor, norm: nn.GroupNorm, relu: bool) -> Tensor:
    """`norm(maps)`, then optionally ReLU. May overwrite `maps` [B, C, H, W]."""
    if tuned_inference() and triton_runs(maps):
        from pansr_core.kernels.norms_triton import group_norm_triton

        return group_norm_triton(maps, norm, relu)
    if tuned_inference() and maps.is_cpu and _is_one_large_map(maps):
        return _group_norm_in_place(maps, norm, relu)
    normalised = norm(maps)
    return normalised.relu_() if relu else normalised


def add_layer_norm(stream: Tensor, update: Tensor, norm: nn.LayerNorm) -> Tensor:
    """`norm(stream + update)`. May overwrite `update`."""
    if tuned_inference() and triton_runs(stream):
        from pansr_core.kernels.norms_triton import add_layer_norm_triton

        return add_layer_norm_triton(stream, update, norm)
    return norm(update.add_(stream) if tuned_inference() else stream + update)


def _is_one_large_map(maps: Tensor) -> bool:
    return len(maps) == 1 and maps.numel() > 8 * _CPU_BLOCK_ELEMENTS


def _group_norm_in_place(maps: Tensor, norm: nn.GroupNorm, relu: bool) -> Tensor:
    """For large maps, where fresh memory costs more than the arithmetic."""
    pixels = maps[0].permute(1, 2, 0).flatten(0, 1)
    blocks = pixels.split(_CPU_BLOCK_ELEMENTS // pixels.shape[1])
    moments = torch.stack([torch.stack([block.sum(0), block.square().sum(0)]) for block in blocks])
    by_group = moments.double().sum(0).view(2, norm.num_groups, -1, 1)
    mean, mean_square = by_group.mean(2) / len(pixels)
    variance = mean_square - mean**2
    scale = norm.weight.view(norm.num_groups, -1) * (variance + norm.eps).rsqrt()
    shift = (norm.bias.view_as(scale) - mean * scale).flatten().float()
    scale = scale.flatten().float()
    for block in blocks:
        torch.addcmul(shift, block, scale, out=block)
        if relu:
            block.relu_()
    return pixels.unflatten(0, maps.shape[2:]).permute(2, 0, 1)[None]
