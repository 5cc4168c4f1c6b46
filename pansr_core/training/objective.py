"""What every architecture gives the trainer."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from pansr_core.model.contract import Network
from pansr_core.model.inputs import normalise_and_pad
from pansr_core.support.settings import Settings
from pansr_core.training.targets import Targets


class Batch(NamedTuple):
    """The pictures that one process takes at once. A step may have several."""

    rgb: Tensor  # [B, H, W, 3] uint8
    indices: Tensor  # [B, H, W] int16, as in Targets
    wanted: Any  # from the objective's `prepare`
    counts: np.ndarray  # likewise: what its losses are divided by


class Objective(nn.Module):
    """A network with its losses, and with any layers that only training needs.

    Losses are divided by the whole step's counts, so that the gradient does not depend on how
    the step is shared out.
    """

    LossConfig: ClassVar[type[Settings]]  # the recipe's `losses`

    def __init__(self, network: Network, rules: Any, mixed_precision: bool) -> None:
        super().__init__()
        self.network: Any = network
        self.rules = rules
        self._mixed_precision = mixed_precision

    @staticmethod
    def prepare(
        config: Any, rules: Any, targets: list[Targets], randoms: list[Generator]
    ) -> tuple[Any, np.ndarray]:
        """A batch's `wanted` and `counts`. Runs in the loader, with each picture's own randoms."""
        raise NotImplementedError

    def predict(self, images: Tensor, wanted: Any) -> Any:
        raise NotImplementedError

    def losses(
        self, outputs: Any, index: Tensor, wanted: Any, totals: np.ndarray
    ) -> dict[str, Tensor]:
        """Weighted and by name; training minimises their sum."""
        raise NotImplementedError

    def forward(
        self, batch: Batch, totals: np.ndarray, after_stage: Callable[[str], None]
    ) -> dict[str, Tensor]:
        device = self.network.class_head.weight.device
        rgb, index = (tensor.to(device, non_blocking=True) for tensor in batch[:2])
        with torch.autocast(
            "cuda", torch.bfloat16, self._mixed_precision and device.type == "cuda"
        ):
            outputs = self.predict(normalise_and_pad(rgb.permute(0, 3, 1, 2)), batch.wanted)
        after_stage("network")
        losses = self.losses(outputs, index, batch.wanted, totals)
        after_stage("losses")
        return losses


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device's queue."""
    return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)
