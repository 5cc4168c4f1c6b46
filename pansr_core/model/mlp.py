"""Linear layers with ReLU between them."""

from itertools import pairwise

from torch import Tensor, nn

from pansr_core.kernels.linear import mlp


class MLP(nn.Module):
    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))

    def forward(self, inputs: Tensor) -> Tensor:
        return mlp(inputs, list(self.layers))  # type: ignore[arg-type]
