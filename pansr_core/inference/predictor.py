"""A picture in, its segmentation out."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from pansr_core.checkpoints.card import SHORT_SIDE_RANGE, ModelCard
from pansr_core.checkpoints.locate import locate
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.errors import BadImageError, PansrError
from pansr_core.inference.devices import choose_device, choose_precision
from pansr_core.inference.engines import Engine, tuned_engine
from pansr_core.inference.merge import MergeRules, merge
from pansr_core.inference.resize import input_size, network_input
from pansr_core.pictures import check_size
from pansr_core.segmentation import Segmentation


class Predictor:
    """Call it with an [H, W, 3] uint8 RGB array. Calls from several threads take turns."""

    def __init__(
        self, card: ModelCard, engine: Engine, device: torch.device, short_side: int | None = None
    ) -> None:
        self.card, self.device = card, device
        self.short_side = card.short_side if short_side is None else short_side
        if not SHORT_SIDE_RANGE[0] <= self.short_side <= SHORT_SIDE_RANGE[1]:
            raise PansrError("the short side must be from {} to {}".format(*SHORT_SIDE_RANGE))
        self.min_confidence = card.min_confidence  # obstacles below it are not reported
        self._engine = engine
        self._turn = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path = "auto",
        device: str = "auto",
        short_side: int | None = None,
        precision: str = "auto",
    ) -> "Predictor":
        """`model` is auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder."""
        chosen = choose_device(device)
        dtype = choose_precision(precision, chosen)
        if model == "auto":
            model = "lars-r50" if chosen.type == "cuda" else "lite"
        card, network = load_checkpoint(locate(model))
        return cls(card, tuned_engine(network, chosen, dtype), chosen, short_side)

    def summary(self) -> str:
        return f"{self.card.summary()} on {self.device} at short side {self.short_side}"

    def __call__(
        self, rgb: np.ndarray, after_stage: Callable[[str], None] = lambda _: None
    ) -> Segmentation:
        """`after_stage` is told when `resize`, `network` and `merge` have each been started off."""
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
            given = (
                f"{rgb.dtype} {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
            )
            raise BadImageError(f"expected an [H, W, 3] uint8 RGB array, got {given}")
        height, width, _ = rgb.shape
        check_size(height, width)
        size = input_size(height, width, self.short_side)
        rules = MergeRules(self.card.classes, self.card.network.stuff_queries, self.min_confidence)
        on_gpu = self.device.type == "cuda"
        with (
            self._turn,
            torch.no_grad(),
            torch.cuda.device(self.device) if on_gpu else nullcontext(),
        ):
            pixels = torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
            if on_gpu:
                pixels = pixels.pin_memory().to(self.device, non_blocking=True)
            images = network_input(pixels, size)
            after_stage("resize")
            prediction = self._engine(images)
            after_stage("network")
            segmentation = merge(prediction, rules, size, (height, width))
            after_stage("merge")
        return segmentation
