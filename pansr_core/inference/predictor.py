"""A picture in, its segmentation out."""

import threading
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from pansr_core.checkpoints.card import ModelCard
from pansr_core.checkpoints.locate import locate
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.errors import BadImageError, PansrError
from pansr_core.inference.devices import choose_device, choose_precision, using
from pansr_core.inference.engines import Engine, PlainEngine, tuned_engine
from pansr_core.inference.onnx_engine import load_onnx
from pansr_core.inference.resize import input_size, network_input
from pansr_core.kernels.dispatch import HAS_TRITON, plain
from pansr_core.model.architectures import merge
from pansr_core.structures.model_options import SHORT_SIDE_RANGE
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.pictures import check_size

_NO_TRITON = "without Triton the GPU path is slower and needs more memory: pip install triton"


class Predictor:
    """Call it with an [H, W, 3] uint8 RGB array. Calls from several threads take turns."""

    def __init__(
        self,
        card: ModelCard,
        engine: Engine,
        device: torch.device,
        short_side: int | None = None,
        runs_on: str = "",
    ) -> None:
        self.card = card
        self.device = device
        self.runs_on = runs_on
        self.short_side = card.short_side if short_side is None else short_side
        self.min_confidence = card.min_confidence  # obstacles below it are not reported
        self.warnings: list[str] = []  # why it runs slower than it could; only ever appended to
        self.is_unnamed_lite = False  # whether `auto` chose lite, for lack of a GPU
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
        if short_side is not None and not SHORT_SIDE_RANGE[0] <= short_side <= SHORT_SIDE_RANGE[1]:
            raise PansrError("the short side must be from {} to {}".format(*SHORT_SIDE_RANGE))
        if str(model).endswith(".onnx"):
            exported = load_onnx(locate(model), device, precision)
            where = f"ONNX Runtime, {exported.kind}"
            return cls(exported.card, exported, torch.device("cpu"), short_side, where)
        chosen = choose_device(device)
        dtype = choose_precision(precision, chosen)
        is_unnamed_lite = model == "auto" and chosen.type == "cpu"
        if model == "auto":
            model = "lite" if is_unnamed_lite else "lars-r50"
        checkpoint = load_checkpoint(locate(model))
        if precision == "plain":
            engine: Engine = PlainEngine(checkpoint.network.to(chosen))
        else:
            with using(chosen):
                engine = tuned_engine(checkpoint, chosen, dtype)
            precision = str(dtype).removeprefix("torch.")
            if chosen.type == "cuda" and not HAS_TRITON:
                warnings.warn(_NO_TRITON, stacklevel=2)
                precision += ", slowly for lack of Triton"
        predictor = cls(checkpoint.card, engine, chosen, short_side, f"{chosen}, {precision}")
        predictor.is_unnamed_lite = is_unnamed_lite
        return predictor

    def summary(self) -> str:
        return f"{self.card.summary()} at short side {self.short_side} on {self.runs_on}"

    def __call__(
        self,
        rgb: np.ndarray,
        after_stage: Callable[[str], None] = lambda _: None,
        min_confidence: float | None = None,
    ) -> Segmentation:
        """`after_stage` is told when `resize`, `network` and `merge` have each been started off.

        `min_confidence` replaces the predictor's own for this call.
        """
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
            given = (
                f"{rgb.dtype} {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
            )
            raise BadImageError(f"expected an [H, W, 3] uint8 RGB array, got {given}")
        height, width, _ = rgb.shape
        check_size(height, width)
        size = input_size(height, width, self.short_side)
        if min_confidence is None:
            min_confidence = self.min_confidence
        rules = self.card.merge_rules()._replace(min_confidence=min_confidence)
        with self._turn, torch.no_grad(), using(self.device):
            pixels = torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
            if self.device.type == "cuda":
                pixels = pixels.pin_memory().to(self.device, non_blocking=True)
            images = network_input(pixels, size)
            after_stage("resize")
            prediction = self._engine(images)
            after_stage("network")
            with plain() if isinstance(self._engine, PlainEngine) else nullcontext():
                segmentation = merge(prediction, rules, size, (height, width))
            after_stage("merge")
        return segmentation
