"""Keeps a model running when a fast way to run it fails: float16, then float32, then plain."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TypeVar

import torch

from pansr_core.checkpoints.card import Checkpoint
from pansr_core.errors import ModelError
from pansr_core.inference.engines import Engine, PlainEngine, tuned_engine, working_copy
from pansr_core.inference.self_check import check_finite, check_prediction, probe_images
from pansr_core.kernels.dispatch import HAS_TRITON, plain
from pansr_core.model.contract import Prediction

ResultT = TypeVar("ResultT")

_COSTS = {
    "float32": "is slower and needs about twice the memory",
    "plain": "is float32 without the tuned kernels: the slowest, and it needs the most memory",
}
_NO_TRITON = "without Triton the GPU path is slower and needs more memory: pip install triton"
_MOST_CAUSE_CHARACTERS = 300  # a compiler's error quotes pages of source

_log = logging.getLogger(__name__)


class PrecisionLadder:
    """Runs a network in the first of `precisions` that works. It never steps up again."""

    @torch.no_grad()
    def __init__(
        self, checkpoint: Checkpoint, device: torch.device, precisions: Sequence[str]
    ) -> None:
        self.precision = precisions[0]
        self.warnings: list[str] = []
        self._device = device
        self._lower_precisions = list(precisions[1:])
        self._rules = checkpoint.card.merge_rules()
        self._original = checkpoint.network
        self._engine: Engine | None = None
        self._lacks_triton = device.type == "cuda" and not HAS_TRITON
        if self.precision != "plain":
            self._expected = self._plain_engine()(probe_images(device))
            check_finite(self._expected)  # no precision cures damaged weights
            if self._lacks_triton:
                self._warn(_NO_TRITON)
        while self.attempt(lambda engine: engine) is None:
            pass
        if not self._lower_precisions:
            del self._original  # it is only kept to step down from

    @property
    def runs_on(self) -> str:
        if self._lacks_triton and self.precision != "plain":
            return f"{self._device}, {self.precision}, slowly for lack of Triton"
        return f"{self._device}, {self.precision}"

    def __call__(self, images: torch.Tensor) -> Prediction:
        prediction = None
        while prediction is None:
            prediction = self.attempt(lambda engine: engine(images))
        return prediction

    def attempt(self, work: Callable[[Engine], ResultT]) -> ResultT | None:
        """Gives `work` the engine. None means that it failed, and may now be tried a step lower."""
        try:
            if self._engine is None:
                self._engine = self._checked_engine()
            with plain() if self.precision == "plain" else nullcontext():
                return work(self._engine)
        except torch.OutOfMemoryError:  # each lower step would need more
            raise ModelError(
                f"{self._device} is out of memory: lower short_side, or stop what else uses it"
            ) from None
        except Exception as error:  # those of Triton, its compilers and cuDNN share no base class
            if self.precision == "plain":
                raise
            self._step_down(_describe(error))
            return None

    def _plain_engine(self) -> Engine:
        return PlainEngine(working_copy(self._original, self._device))

    def _checked_engine(self) -> Engine:
        if self.precision == "plain":
            return self._plain_engine()
        dtype = getattr(torch, self.precision)
        engine = tuned_engine(working_copy(self._original, self._device), self._device, dtype)
        found = engine(probe_images(self._device))
        check_prediction(self._expected, found, self._rules, "it differs from plain float32")
        return engine

    def _step_down(self, cause: str) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)  # raises if the GPU itself has failed
        failure = f"precision {self.precision} failed on {self._device} ({cause})"
        if not self._lower_precisions:
            raise ModelError(f"{failure}: use precision auto, which finds one that works") from None
        self._engine = None
        self.precision = self._lower_precisions.pop(0)
        self._warn(f"{failure}; stepped down to {self.precision}, which {_COSTS[self.precision]}")

    def _warn(self, text: str) -> None:
        self.warnings.append(text)
        _log.warning(text)


def _describe(error: Exception) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, ModelError):
        return text
    return f"a tuned kernel could not run: {type(error).__name__}: {text[-_MOST_CAUSE_CHARACTERS:]}"
