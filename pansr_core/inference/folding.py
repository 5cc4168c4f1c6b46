"""Rewrites a network for inference: batch norms go into the convolutions before them."""

from typing import Any

import torch
from timm.layers import BatchNormAct2d
from timm.models.resnet import Bottleneck
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from pansr_core.kernels.convolution import convolve_relu
from pansr_core.kernels.dispatch import plain
from pansr_core.model.contract import Network


class _FusedBottleneck(nn.Module):
    def __init__(self, block: Bottleneck) -> None:
        super().__init__()
        self.narrow = block.conv1
        self.spatial = block.conv2
        self.widen = block.conv3
        self.shortcut = block.downsample or nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        inner = convolve_relu(convolve_relu(maps, self.narrow), self.spatial)
        return convolve_relu(inner, self.widen, self.shortcut(maps))


@torch.no_grad()
def fold_norms(network: Network) -> None:
    """In place. The network computes the same, but can no longer be trained or saved."""
    replacements: dict[nn.Module, nn.Module] = {}
    for conv, norm in _conv_norm_pairs(network):
        assert norm.running_mean is not None and norm.running_var is not None
        conv.weight, conv.bias = fuse_conv_bn_weights(
            conv.weight, conv.bias, norm.running_mean, norm.running_var,
            norm.eps, norm.weight, norm.bias,
        )  # fmt: skip
        replacements[norm] = norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity()
    for block in network.modules():
        if type(block) is Bottleneck and _is_classic(block, replacements):
            replacements[block] = _FusedBottleneck(block)
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if child in replacements:
                setattr(parent, name, replacements[child])


def _is_classic(block: Bottleneck, folded: dict[nn.Module, nn.Module]) -> bool:
    return (
        all(norm in folded for norm in (block.bn1, block.bn2, block.bn3))
        and all(isinstance(act, nn.ReLU) for act in (block.act1, block.act2, block.act3))
        and isinstance(block.aa, nn.Identity)
        and block.se is None
    )


def _conv_norm_pairs(network: nn.Module) -> list[tuple[nn.Conv2d, nn.BatchNorm2d]]:
    """Found by watching a tiny picture go through, as timm's models name their parts freely."""
    makers: dict[Tensor, nn.Conv2d] = {}
    pairs = []

    def watch(module: nn.Module, inputs: Any, output: Tensor) -> None:
        if isinstance(module, nn.Conv2d):
            makers[output] = module
        elif isinstance(module, nn.BatchNorm2d) and inputs[0] in makers:
            pairs.append((makers[inputs[0]], module))

    if any(isinstance(module, nn.BatchNorm2d) for module in network.modules()):
        hooks = [module.register_forward_hook(watch) for module in network.modules()]
        with plain():  # no kernel is to be compiled for this
            network(next(network.parameters()).new_zeros(1, 3, 64, 64))
        for hook in hooks:
            hook.remove()
    return pairs
