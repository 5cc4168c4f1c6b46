"""Batch norm over all processes' pictures."""

from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from timm.layers import BatchNormAct2d, convert_sync_batchnorm
from torch import Tensor, nn


def synchronise_norms(model: nn.Module, device: torch.device) -> None:
    """In place. torch's SyncBatchNorm runs on GPUs only."""
    if device.type == "cuda":
        convert_sync_batchnorm(model)
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.forward = partial(_synchronised, norm)  # type: ignore[method-assign]


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        return _SumOverProcesses.forward(context, gradient)


def _synchronised(norm: nn.BatchNorm2d, maps: Tensor) -> Tensor:
    """Every process has as many pixels."""
    if not norm.training:
        return type(norm).forward(norm, maps)
    own_variance, own_mean = torch.var_mean(maps, (0, 2, 3), correction=0)
    own_mean = own_mean.double()
    own_moments = torch.stack([own_mean, own_variance.double() + own_mean**2])
    processes = dist.get_world_size()
    mean, mean_square = _SumOverProcesses.apply(own_moments) / processes
    variance = (mean_square - mean**2).float()
    mean = mean.float()
    assert norm.running_mean is not None and norm.running_var is not None and norm.momentum
    pixels = processes * maps[:, 0].numel()
    norm.running_mean.lerp_(mean.detach(), norm.momentum)
    norm.running_var.lerp_(variance.detach() * pixels / (pixels - 1), norm.momentum)
    scale = norm.weight * (variance + norm.eps).rsqrt()
    result = (maps - mean[:, None, None]) * scale[:, None, None] + norm.bias[:, None, None]
    return norm.act(norm.drop(result)) if isinstance(norm, BatchNormAct2d) else result
