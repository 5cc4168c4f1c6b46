"""Tells how a run goes: on the terminal, in log.jsonl and in TensorBoard."""

import json
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pansr_core.support.progress import console

_LOG_EVERY = 50


class MetricsLogger:
    """With `folder` None, as in all but the leading process, it tells nothing."""

    def __init__(self, folder: Path | None, first_step: int, steps: int) -> None:
        self._folder = folder
        self._steps = steps
        self._board = None
        self._sums: Counter[str] = Counter()
        self._counted = 0
        self._since = time.monotonic()
        if folder and find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            # What a killed run told after its last save is withdrawn.
            self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=first_step + 1)
        else:
            self.say("there will be no TensorBoard log; pip install tensorboard gives one")

    def say(self, text: str) -> None:
        if self._folder:
            console.print(text)

    def add_step(self, step: int, losses: dict[str, float] | None, skipped: int) -> None:
        """`losses` is None for a step that was skipped."""
        if losses is not None:
            self._sums.update(losses)
            self._counted += 1
        if self._counted and (step % _LOG_EVERY == 0 or step == self._steps):
            means = {name: total / self._counted for name, total in self._sums.items()}
            loss = sum(means.values())
            seconds = (time.monotonic() - self._since) / self._counted
            extra = {"loss": loss, "step_seconds": seconds, "skipped": skipped}
            self.record("training", step, means | extra, {})
            self.say(
                f"step {step}/{self._steps}: loss {loss:.2f}, {seconds:.3f} s a step, "
                f"{skipped} skipped, {(self._steps - step) * seconds / 60:.0f} min left"
            )

    def record(
        self, section: str, step: int, figures: dict[str, float], pictures: dict[str, np.ndarray]
    ) -> None:
        if self._folder:
            with (self._folder / "log.jsonl").open("a") as file:
                print(json.dumps({"step": step, **figures}), file=file)
        if self._board:
            for name, value in figures.items():
                self._board.add_scalar(f"{section}/{name}", value, step)
            for name, rgb in pictures.items():
                self._board.add_image(f"{section}/{name}", rgb, step, dataformats="HWC")
            self._board.flush()
        self._sums = Counter()
        self._counted = 0
        self._since = time.monotonic()

    def close(self) -> None:
        if self._board:
            self._board.close()
