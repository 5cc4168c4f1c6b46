"""Linear layers with ReLU between them."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pansr_core.kernels.dispatch import tuned_inference

_CPU_BLOCK_ELEMENTS = 2**21  # of the hidden layer, so that it never leaves the cache


def mlp(inputs: Tensor, layers: Sequence[nn.Linear]) -> Tensor:
    """[..., the first layer's inputs] -> [..., the last one's outputs]."""
    *hidden, last = layers
    if not tuned_inference():
        for layer in hidden:
            inputs = F.relu(layer(inputs))
        return last(inputs)

    rows = inputs.flatten(0, -2)
    output = rows.new_empty(len(rows), last.out_features)
    block = _CPU_BLOCK_ELEMENTS // last.in_features if rows.is_cpu else len(rows)
    for part, result in zip(rows.split(block), output.split(block), strict=True):
        for layer in hidden:
            part = torch._addmm_activation(layer.bias, part, layer.weight.T)
        torch.addmm(last.bias, part, last.weight.T, out=result)
    return output.unflatten(0, inputs.shape[:-1])
