"""Rewrites a network for inference: batch norms go into the convolutions before them."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from timm.layers import BatchNormAct2d, Conv2dSame
from timm.models.resnet import Bottleneck
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode

from pansr_core.kernels.convolution import convolve_relu
from pansr_core.kernels.dispatch import plain
from pansr_core.model.contract import Network

# Other subclasses compute something else, such as a convolution with standardised weights.
_FOLDED_CONVS = (nn.Conv2d, Conv2dSame)
_FOLDED_NORMS = (nn.BatchNorm2d, BatchNormAct2d)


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


class _ReadCounter(TorchFunctionMode):
    """Counts the operations that read each tensor, by its id."""

    def __init__(self) -> None:
        super().__init__()
        self.reads: Counter[int] = Counter()

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = function(*args, **kwargs)
        if _tensors_in([result]):  # asking for a shape reads nothing
            self.reads.update(map(id, _tensors_in([*args, *kwargs.values()])))
        return result


def _tensors_in(values: list[Any]) -> list[Tensor]:
    tensors = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, list | tuple):
            tensors += _tensors_in(list(value))
    return tensors


def _conv_norm_pairs(network: nn.Module) -> list[tuple[nn.Conv2d, nn.BatchNorm2d]]:
    """Each convolution whose output goes to a batch norm and nowhere else.

    Found by watching a tiny picture go through, as timm's models name their parts freely.
    """
    if not any(type(module) in _FOLDED_NORMS for module in network.modules()):
        return []
    counter = _ReadCounter()
    calls: Counter[nn.Module] = Counter()
    convs_by_output: dict[Tensor, nn.Conv2d] = {}
    norms_by_input: dict[Tensor, nn.BatchNorm2d] = {}

    def watch(module: Any, inputs: Any, output: Tensor) -> None:
        calls[module] += 1
        if type(module) in _FOLDED_CONVS:
            convs_by_output[output] = module
            counter.reads[id(output)] = 0  # a freed tensor may have had this id
        elif type(module) in _FOLDED_NORMS and inputs[0] in convs_by_output:
            norms_by_input[inputs[0]] = module

    hooks = [module.register_forward_hook(watch) for module in network.modules()]
    # Two, as group norm refuses one picture where a group is a single value.
    images = next(network.parameters()).new_zeros(2, 3, 64, 64)
    with plain(), counter:  # no kernel is to be compiled for this
        network(images)
    for hook in hooks:
        hook.remove()
    pairs = []
    for maps, norm in norms_by_input.items():
        conv = convs_by_output[maps]
        if counter.reads[id(maps)] == calls[conv] == calls[norm] == 1:
            pairs.append((conv, norm))
    return pairs
