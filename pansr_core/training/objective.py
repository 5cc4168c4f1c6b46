"""What every architecture gives the trainer."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from pansr_core.model.contract import Network
from pansr_core.model.inputs import normalise_and_pad
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import Labels
from pansr_core.support.settings import Settings
from pansr_core.training.targets import Targets


class Sample(NamedTuple):
    """One augmented picture."""

    rgb: np.ndarray  # [H, W, 3] uint8
    targets: Targets
    random: Generator  # for whatever else is drawn for this picture
    labels: Labels
    is_partial: bool  # so much was left unlabelled that an absent class may well be there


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

    @staticmethod
    def add_picture_targets(
        wanted: Any, rules: Any, samples: list[Sample], classes: tuple[Category, ...]
    ) -> Any:
        """`wanted`, with what is known of each picture as a whole. Runs in the loader too."""
        return wanted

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
        rgb = batch.rgb.to(device, non_blocking=True)
        index = batch.indices.to(device, non_blocking=True)
        is_mixed = self._mixed_precision and device.type == "cuda"
        with torch.autocast("cuda", torch.bfloat16, is_mixed):
            outputs = self.predict(normalise_and_pad(rgb.permute(0, 3, 1, 2)), batch.wanted)
        after_stage("network")
        losses = self.losses(outputs, index, batch.wanted, totals)
        after_stage("losses")
        return losses


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device's queue."""
    return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)
