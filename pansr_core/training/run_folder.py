"""What a training run keeps on disk, and how it picks up from there."""

from pathlib import Path
from typing import Any

from pansr_core.checkpoints.card import Checkpoint
from pansr_core.checkpoints.locate import WEIGHTS_NAME
from pansr_core.checkpoints.store import read_card, save_checkpoint
from pansr_core.checkpoints.torch_archive import read_torch_archive
from pansr_core.errors import PansrError
from pansr_core.training.recipe import Recipe
from pansr_core.training.state_file import read_state, write_state

STATE_VERSION = 2
# These may change when a run is resumed.
_MAY_CHANGE = {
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
        self._state = path / "state.safetensors"
        self._pickled_state = path / "state.pt"  # format version 1
        self._writes = writes
        self._identity = _identity(recipe, frames)
        has_model = self._last.exists() or self._best.exists()
        has_state = self._state.exists() or self._pickled_state.exists()
        if has_model and not has_state:
            raise PansrError(f"{path} holds a model but no training state: choose another --out")
        path.mkdir(parents=True, exist_ok=True)

    def load_state(self) -> dict[str, Any] | None:
        """What `save_state` was last given, or None for a new run."""
        if self._state.exists():
            return self._checked(read_state(self._state), self._state)
        if self._pickled_state.exists():
            return self._checked(read_torch_archive(self._pickled_state), self._pickled_state)
        return None

    def _checked(self, stored: Any, path: Path) -> dict[str, Any]:
        try:
            version = stored["version"]
            if version > STATE_VERSION:
                raise PansrError(f"{path} has format version {version}: upgrade pansr_ros")
            train_state = stored["learner" if version == 1 else "train_state"]
            recipe_values = dict(stored["identity"])
            frames = recipe_values.pop(_FRAMES)
        except (LookupError, TypeError, ValueError):
            raise PansrError(f"{path} is not a training run's state") from None
        # Parsed again, so that keys which the stored recipe lacks have their defaults.
        identity = _identity(Recipe.parse(recipe_values, path), frames)
        changed = [key for key, value in self._identity.items() if identity.get(key) != value]
        if changed:
            raise PansrError(
                f"{path.parent} holds a run that differs in {', '.join(changed)}: "
                "resume it with its own recipe and data, or choose another --out"
            )
        return train_state

    def save_state(self, train_state: dict[str, Any]) -> None:
        if not self._writes:
            return
        stored = {"version": STATE_VERSION, "identity": self._identity, "train_state": train_state}
        write_state(stored, self._state)
        self._pickled_state.unlink(missing_ok=True)  # an older state of this same run

    def save_model(self, checkpoint: Checkpoint) -> None:
        """As the last one, and as the best if none had a higher PQ."""
        if not self._writes:
            return
        save_checkpoint(checkpoint, self._last)
        best_pq = read_card(self._best).accuracy["PQ"] if self._best.exists() else -1
        if checkpoint.card.accuracy["PQ"] >= best_pq:
            save_checkpoint(checkpoint, self._best)


def _identity(recipe: Recipe, frames: int) -> dict[str, Any]:
    return {**recipe.model_dump(mode="json", exclude=_MAY_CHANGE), _FRAMES: frames}
