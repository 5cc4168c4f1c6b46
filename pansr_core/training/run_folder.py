"""What a training run keeps on disk, and how it picks up from there."""

import json
from pathlib import Path
from typing import Any

import torch

from pansr_core.checkpoints.locate import WEIGHTS_NAME
from pansr_core.errors import PansrError
from pansr_core.files import atomic
from pansr_core.training.recipe import Recipe

STATE_VERSION = 1
# These may change when a run is resumed.
_FREE = {
    "steps",
    "workers",
    "save_every",
    "validate_every",
    "min_confidence",
    "nms_iou",
    "training_data",
}


class RunFolder:
    def __init__(self, path: Path, recipe: Recipe, frames: int) -> None:
        self.weights = path / WEIGHTS_NAME
        self._state, self._log = path / "state.pt", path / "log.jsonl"
        self._identity = {
            **recipe.model_dump(exclude=_FREE),
            "the number of training frames": frames,
        }
        if self.weights.exists() and not self._state.exists():
            raise PansrError(f"{path} holds a model but no training state: choose another --out")
        path.mkdir(parents=True, exist_ok=True)

    def load_state(self) -> dict[str, Any] | None:
        if not self._state.exists():
            return None
        try:
            state = torch.load(self._state, map_location="cpu", weights_only=True)
            version, identity = state["version"], state["identity"]
        except Exception as error:  # damaged pickles fail in many ways
            raise PansrError(f"{self._state} is damaged ({type(error).__name__})") from None
        if version != STATE_VERSION:
            raise PansrError(f"{self._state} has format version {version}: upgrade pansr_ros")
        changed = [key for key, value in self._identity.items() if identity.get(key) != value]
        if changed:
            raise PansrError(
                f"{self._state.parent} holds a run that differs in {', '.join(changed)}: "
                "resume it with its own recipe and data, or choose another --out"
            )
        return state["learner"]

    def save_state(self, learner: dict[str, Any]) -> None:
        with atomic(self._state) as partial:
            torch.save(
                {"version": STATE_VERSION, "identity": self._identity, "learner": learner}, partial
            )

    def log(self, step: int, figures: dict[str, float]) -> None:
        with self._log.open("a") as file:
            print(json.dumps({"step": step, **figures}), file=file)
