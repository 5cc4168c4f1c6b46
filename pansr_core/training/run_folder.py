"""What a training run keeps on disk, and how it picks up from there."""

from pathlib import Path
from typing import Any

import torch

from pansr_core.checkpoints.card import Checkpoint
from pansr_core.checkpoints.locate import WEIGHTS_NAME
from pansr_core.checkpoints.store import read_card, save_checkpoint
from pansr_core.errors import PansrError
from pansr_core.support.files import atomic
from pansr_core.training.recipe import Recipe

STATE_VERSION = 1
# These may change when a run is resumed.
_FREE = {
    "steps",
    "workers",
    "micro_batch_size",
    "checkpoint_activations",
    "mixed_precision",
    "save_every",
    "validate_every",
    "min_confidence",
    "nms_iou",
    "training_data",
}
_FRAMES = "the number of training frames"


class RunFolder:
    """Every process reads it; only one writes."""

    def __init__(self, path: Path, recipe: Recipe, frames: int, writes: bool) -> None:
        self._last = path / WEIGHTS_NAME
        self._best = path / "best.safetensors"
        self._state = path / "state.pt"
        self._writes = writes
        self._identity = _identity(recipe, frames)
        if (self._last.exists() or self._best.exists()) and not self._state.exists():
            raise PansrError(f"{path} holds a model but no training state: choose another --out")
        path.mkdir(parents=True, exist_ok=True)

    def load_state(self) -> dict[str, Any] | None:
        if not self._state.exists():
            return None
        try:
            state = torch.load(self._state, map_location="cpu", weights_only=True)
            version = state["version"]
            identity = state["identity"]
        except Exception as error:  # damaged pickles fail in many ways
            raise PansrError(f"{self._state} is damaged ({type(error).__name__})") from None
        if version != STATE_VERSION:
            raise PansrError(f"{self._state} has format version {version}: upgrade pansr_ros")
        # Parsed again, so that keys which the stored recipe lacks have their defaults.
        frames = identity.pop(_FRAMES)
        identity = _identity(Recipe.parse(identity, self._state), frames)
        changed = [key for key, value in self._identity.items() if identity.get(key) != value]
        if changed:
            raise PansrError(
                f"{self._state.parent} holds a run that differs in {', '.join(changed)}: "
                "resume it with its own recipe and data, or choose another --out"
            )
        return state["learner"]

    def save_state(self, train_state: dict[str, Any]) -> None:
        if self._writes:
            state = {"version": STATE_VERSION, "identity": self._identity, "learner": train_state}
            with atomic(self._state) as partial:
                torch.save(state, partial)

    def save_model(self, checkpoint: Checkpoint) -> None:
        """As the last one, and as the best if none had a higher PQ."""
        if self._writes:
            save_checkpoint(checkpoint, self._last)
            best = read_card(self._best).accuracy["PQ"] if self._best.exists() else -1
            if checkpoint.card.accuracy["PQ"] >= best:
                save_checkpoint(checkpoint, self._best)


def _identity(recipe: Recipe, frames: int) -> dict[str, Any]:
    return {**recipe.model_dump(exclude=_FREE), _FRAMES: frames}
