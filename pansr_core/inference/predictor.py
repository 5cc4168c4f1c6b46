"""A picture in, its segmentation out."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pansr_core.checkpoints.card import ModelCard
from pansr_core.checkpoints.locate import locate
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.errors import BadImageError, PansrError
from pansr_core.inference.devices import choose_device, precisions_to_try, using
from pansr_core.inference.engines import Engine
from pansr_core.inference.onnx_engine import load_onnx
from pansr_core.inference.precision_ladder import PrecisionLadder
from pansr_core.inference.resize import input_size, network_input
from pansr_core.model.architectures import merge
from pansr_core.model.contract import Prediction
from pansr_core.structures.model_options import SHORT_SIDE_RANGE
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.pictures import check_size


class Predictor:
    """Call it with an [H, W, 3] uint8 RGB array. Calls from several threads take turns."""

    def __init__(
        self,
        card: ModelCard,
        engine: Engine | PrecisionLadder,
        device: torch.device,
        short_side: int | None = None,
        runs_on: str = "",
    ) -> None:
        self.card = card
        self.device = device
        self.short_side = card.short_side if short_side is None else short_side
        self.min_confidence = card.min_confidence  # obstacles below it are not reported
        self.is_unnamed_lite = False  # whether `auto` chose lite, for lack of a GPU
        # Why it runs more slowly than it could, oldest first. Only ever appended to.
        self.warnings: list[str] = engine.warnings if isinstance(engine, PrecisionLadder) else []
        self._engine = engine
        self._runs_on = runs_on
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path = "auto",
        device: str = "auto",
        short_side: int | None = None,
        precision: str = "auto",
    ) -> "Predictor":
        """`model` is auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder."""
        least, most = SHORT_SIDE_RANGE
        if short_side is not None and not least <= short_side <= most:
            raise PansrError(f"the short side must be from {least} to {most}")
        if str(model).endswith(".onnx"):
            exported = load_onnx(locate(model), device, precision)
            runs_on = f"ONNX Runtime, {exported.kind}"
            return cls(exported.card, exported, torch.device("cpu"), short_side, runs_on)

        chosen = choose_device(device)
        precisions = precisions_to_try(precision, chosen)
        is_unnamed_lite = model == "auto" and chosen.type == "cpu"
        if model == "auto":
            model = "lite" if is_unnamed_lite else "lars-r50"
        checkpoint = load_checkpoint(locate(model))
        with using(chosen):
            ladder = PrecisionLadder(checkpoint, chosen, precisions)
        predictor = cls(checkpoint.card, ladder, chosen, short_side)
        predictor.is_unnamed_lite = is_unnamed_lite
        return predictor

    @property
    def runs_on(self) -> str:
        """The device, and the precision that is in use now."""
        return self._engine.runs_on if isinstance(self._engine, PrecisionLadder) else self._runs_on

    def summary(self) -> str:
        return f"{self.card.summary()} at short side {self.short_side} on {self.runs_on}"

    def __call__(
        self,
        rgb: np.ndarray,
        after_stage: Callable[[str], None] = lambda _: None,
        min_confidence: float | None = None,
    ) -> Segmentation:
        """`min_confidence` replaces the predictor's own for this call.

        `after_stage` is told when `resize`, `network` and `merge` have each been started off. It
        hears of `network` again if the picture is run again in another precision.
        """
        _check_picture(rgb)
        height, width, _ = rgb.shape
        size = input_size(height, width, self.short_side)
        if min_confidence is None:
            min_confidence = self.min_confidence
        rules = self.card.merge_rules()._replace(min_confidence=min_confidence)
        to_labels = partial(merge, rules=rules, input_size=size, output_size=(height, width))
        with self._lock, torch.no_grad(), using(self.device):
            pixels = torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
            if self.device.type == "cuda":
                pixels = pixels.pin_memory().to(self.device, non_blocking=True)
            images = network_input(pixels, size)
            after_stage("resize")
            segmentation = None
            while segmentation is None:
                segmentation = self._attempt(images, to_labels, after_stage)
            after_stage("merge")
        return segmentation

    def _attempt(
        self,
        images: Tensor,
        to_labels: Callable[[Prediction], Segmentation],
        after_stage: Callable[[str], None],
    ) -> Segmentation | None:
        """None if the precision has stepped down. An overflow only shows in the merge."""
        prediction = self._engine(images)
        after_stage("network")
        if isinstance(self._engine, PrecisionLadder):
            return self._engine.attempt(lambda _: to_labels(prediction))
        return to_labels(prediction)


def _check_picture(rgb: object) -> None:
    expected = "expected an [H, W, 3] uint8 RGB array"
    if not isinstance(rgb, np.ndarray):
        raise BadImageError(f"{expected}, got {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise BadImageError(f"{expected}, got {rgb.dtype} {rgb.shape}")
    check_size(rgb.shape[0], rgb.shape[1])
