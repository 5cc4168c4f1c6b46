"""The training loop: progress, validation, saving and resuming."""

import copy
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.store import save_checkpoint
from pansr_core.data.lars import LarsSplit
from pansr_core.errors import PansrError
from pansr_core.evaluation.panoptic_quality import PanopticQuality
from pansr_core.inference.devices import using
from pansr_core.inference.predictor import Predictor
from pansr_core.interruption import deferred_signals
from pansr_core.labels import labels_of
from pansr_core.model.pansr.network import PanSR
from pansr_core.progress import console, progress_bar
from pansr_core.training.learner import Learner
from pansr_core.training.recipe import Recipe
from pansr_core.training.run_folder import RunFolder
from pansr_core.training.samples import Batch, Batches, start_worker

_LOG_EVERY = 50
_MOST_SKIPPED_IN_A_ROW = 20
_HEADLINE = ("PQ", "PQ_st", "aPQ_th")


def train(recipe: Recipe, roots: list[Path], out: Path, device: torch.device) -> ModelCard:
    """Trains on each root's train/, validates on the first one's val/, and resumes from `out`."""
    splits, validation = [LarsSplit(root / "train") for root in roots], LarsSplit(roots[0] / "val")
    folder = RunFolder(out, recipe, sum(map(len, splits)))
    state = folder.load_state()
    batches = Batches(splits, recipe)
    shared = recipe.model_dump(include=set(ModelCard.model_fields))
    card = ModelCard(classes=batches.classes, **shared)

    torch.manual_seed(recipe.seed)
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    network = PanSR(recipe.network, len(card.classes), recipe.pretrained_backbone and not state)
    learner = Learner(network.to(device, memory_format=torch.channels_last), recipe)  # type: ignore[call-overload]
    if state:
        learner.restore(state)
        console.print(f"resuming from step {learner.step}")

    def validate_and_save() -> ModelCard:
        model = copy.deepcopy(learner.result).eval()
        figures = _validate(Predictor(card, model, device), validation)
        folder.log(learner.step, figures)
        accuracy = {name: round(figures[name], 2) for name in _HEADLINE}
        source = f"measured on {roots[0].resolve().name}/val at step {learner.step}"
        measured = card.model_copy(update={"accuracy": accuracy, "accuracy_source": source})
        save_checkpoint(Checkpoint(measured, model), folder.weights)
        console.print(measured.summary())
        return measured

    with using(device), deferred_signals() as raise_if_signalled:
        try:
            for step in _steps(
                learner, _loader(batches, recipe, learner.step, device), recipe, folder
            ):
                if step % recipe.save_every == 0 or step % recipe.validate_every == 0:
                    folder.save_state(learner.state())
                if step % recipe.validate_every == 0 and step < recipe.steps:
                    validate_and_save()
                raise_if_signalled()
        except KeyboardInterrupt:
            folder.save_state(learner.state())
            console.print(f"saved step {learner.step}; the same command resumes")
            raise
        folder.save_state(learner.state())
    return validate_and_save()


def _loader(
    batches: Batches, recipe: Recipe, first_step: int, device: torch.device
) -> DataLoader[Batch]:
    size, on_gpu = recipe.batch_size, device.type == "cuda"
    fitting = min(16, (os.cpu_count() or 1) - 1) if on_gpu else 0
    return DataLoader(
        batches,
        batch_size=None,
        sampler=[range(step * size, (step + 1) * size) for step in range(first_step, recipe.steps)],
        collate_fn=_unchanged,
        num_workers=fitting if recipe.workers is None else recipe.workers,
        worker_init_fn=start_worker,
        pin_memory=on_gpu,
    )


def _unchanged(batch: Any) -> Any:
    return batch


def _steps(
    learner: Learner, loader: DataLoader[Batch], recipe: Recipe, folder: RunFolder
) -> Iterator[int]:
    """Learns from each batch, shows and logs how it goes, and yields the steps done."""
    sums: Counter[str] = Counter()
    counted, skipped_in_a_row, started = 0, 0, time.monotonic()
    with progress_bar() as progress:
        task = progress.add_task("training", total=recipe.steps, completed=learner.step)
        for batch in loader:
            losses = learner.learn(batch)
            skipped_in_a_row = 0 if losses else skipped_in_a_row + 1
            if skipped_in_a_row == _MOST_SKIPPED_IN_A_ROW:
                raise PansrError(
                    f"{skipped_in_a_row} steps in a row were not finite, at step {learner.step}: "
                    "lower optimiser.learning_rate"
                )
            sums.update(losses)
            counted += losses is not None
            if counted and learner.step % _LOG_EVERY == 0:
                means = {name: total / counted for name, total in sums.items()}
                loss, seconds = sum(means.values()), (time.monotonic() - started) / counted
                extra = {"loss": loss, "step_seconds": seconds, "skipped": learner.skipped_steps}
                folder.log(learner.step, means | extra)
                console.print(
                    f"step {learner.step}/{recipe.steps}: loss {loss:.2f}, {seconds:.3f} s a step, "
                    f"{learner.skipped_steps} skipped"
                )
                sums, counted, started = Counter(), 0, time.monotonic()
            progress.advance(task)
            yield learner.step


def _validate(predictor: Predictor, split: LarsSplit) -> dict[str, float]:
    quality = PanopticQuality(split.classes)
    for number in range(len(split)):
        rgb, truth = split[number]
        quality.add(truth, labels_of(predictor(rgb)))
    return quality.summary()
