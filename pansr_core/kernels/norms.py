"""Normalisation together with the cheap step next to it, so that memory is crossed once."""

from torch import Tensor, nn

from pansr_core.kernels.dispatch import triton_runs, tuned_inference


def group_norm(maps: Tensor, norm: nn.GroupNorm, relu: bool) -> Tensor:
    """`norm(maps)`, then optionally ReLU. May overwrite `maps` [B, C, H, W]."""
    if tuned_inference() and triton_runs(maps):
        from pansr_core.kernels.norms_triton import group_norm_triton

        return group_norm_triton(maps, norm, relu)
    normalised = norm(maps)
    return normalised.relu_() if relu else normalised


def add_layer_norm(stream: Tensor, update: Tensor, norm: nn.LayerNorm) -> Tensor:
    """`norm(stream + update)`. May overwrite `update`."""
    if tuned_inference() and triton_runs(stream):
        from pansr_core.kernels.norms_triton import add_layer_norm_triton

        return add_layer_norm_triton(stream, update, norm)
    return norm(update.add_(stream) if tuned_inference() else stream + update)
