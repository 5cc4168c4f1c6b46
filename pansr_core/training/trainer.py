"""The training loop: starting, stepping, validating, saving and stopping."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

import torch

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.locate import locate
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.errors import PansrError
from pansr_core.evaluation.scores import check_libraries
from pansr_core.inference.predictor import Predictor
from pansr_core.model.architectures import build_network
from pansr_core.support.interruption import deferred_signals
from pansr_core.support.progress import console, progress_bar
from pansr_core.training.class_plan import fitted_to_classes, plan_classes, resume_classes
from pansr_core.training.data_checks import check_data
from pansr_core.training.data_sets import open_splits
from pansr_core.training.distributed import DistributedContext
from pansr_core.training.fine_tuning import carry_over
from pansr_core.training.loader import pictures_each, step_loader
from pansr_core.training.metrics_logger import MetricsLogger
from pansr_core.training.objective import Batch
from pansr_core.training.recipe import Recipe
from pansr_core.training.run_folder import RunFolder
from pansr_core.training.samples import Samples
from pansr_core.training.stored_recipe import recipe_to_resume
from pansr_core.training.train_state import TrainState
from pansr_core.training.validation import validate

_MOST_SKIPPED_IN_A_ROW = 20
_HEADLINE = ("PQ", "PQ_st", "aPQ_th", "AP", "mIoU")


class Trainer:
    """Trains on each root's train split, validates on the first one's val, resumes from `out`."""

    def __init__(
        self, recipe: Recipe, roots: list[Path], out: Path, context: DistributedContext
    ) -> None:
        recipe = recipe_to_resume(recipe, out, context.is_leader)
        self._recipe = recipe
        self._context = context
        self._data_name = roots[0].resolve().name
        pictures_each(recipe, context)
        splits = open_splits(roots)
        *training_splits, self._validation = splits
        frames = sum(map(len, training_splits))
        open_folder = partial(RunFolder, out, recipe, frames, context.is_leader)
        # A new run's folder is made only once its data has passed the checks.
        state = open_folder().load_state() if out.exists() else None
        start = None
        if state:
            classes = resume_classes(splits, recipe.classes, state.get("classes"))
        else:
            start = load_checkpoint(locate(recipe.start_from)) if recipe.start_from else None
            classes = plan_classes(splits, recipe.classes, start.card.classes if start else ())
            findings = check_data(splits, context)
            if context.is_leader:
                console.print(findings)
        self._folder = open_folder()
        check_libraries(classes)
        self._samples = Samples(training_splits, fitted_to_classes(recipe, classes))
        for_card = recipe.model_dump(include=set(ModelCard.model_fields) - {"classes"})
        self._card = ModelCard(classes=classes, **for_card)

        torch.manual_seed(recipe.seed)
        torch.set_float32_matmul_precision("high" if context.device.type == "cuda" else "highest")
        from_imagenet = recipe.pretrained_backbone and not (state or start)
        network = build_network(recipe.network, len(classes), from_imagenet)
        note = f"starting {recipe.name} on {context.size} x {context.device.type}"
        if start:
            note = carry_over(start, network, classes)
        self._train_state = TrainState(network, recipe, context)
        if state:
            self._train_state.restore(state)
            note = f"resuming from step {self._train_state.step}"
        log_folder = out if context.is_leader else None
        self._logger = MetricsLogger(log_folder, self._train_state.step, recipe.steps)
        self._logger.say(note)

    def run(self) -> None:
        train_state = self._train_state
        with closing(self._logger), deferred_signals() as signals:
            try:
                steps = step_loader(self._samples, self._recipe, train_state.step, self._context)
                self._learn(steps, signals)
            except torch.OutOfMemoryError:
                raise PansrError(
                    "the GPU is out of memory: lower micro_batch_size, or set "
                    "checkpoint_activations=true; the same --out then resumes"
                ) from None
            except (KeyboardInterrupt, PansrError):
                self._save_state()
                self._logger.say(f"saved step {train_state.step}; the same command resumes")
                raise
            self._save_state()
            self._validate_and_save()

    def _learn(self, steps: Iterable[list[Batch] | PansrError], signals: list[int]) -> None:
        recipe = self._recipe
        train_state = self._train_state
        skipped_in_a_row = 0
        with progress_bar(self._context.is_leader) as progress:
            task = progress.add_task("training", total=recipe.steps, completed=train_state.step)
            for batches in steps:
                # All processes stop at the same step, or some would wait for ever.
                is_bad = isinstance(batches, PansrError)
                any_signalled, any_bad = self._context.sum([len(signals), is_bad])
                if any_signalled:
                    raise KeyboardInterrupt
                if any_bad:
                    errors = self._context.gather(batches if is_bad else None)
                    raise next(filter(None, errors))
                assert isinstance(batches, list)
                losses = train_state.learn(batches)
                self._logger.add_step(train_state.step, losses, train_state.skipped_steps)
                progress.advance(task)
                skipped_in_a_row = 0 if losses else skipped_in_a_row + 1
                if skipped_in_a_row == _MOST_SKIPPED_IN_A_ROW:
                    raise PansrError(
                        f"{skipped_in_a_row} steps in a row were not finite, at step "
                        f"{train_state.step}: lower optimiser.learning_rate"
                    )
                is_last = train_state.step == recipe.steps
                is_due = train_state.step % recipe.validate_every == 0 and not is_last
                if is_due or train_state.step % recipe.save_every == 0:
                    self._save_state()
                if is_due:
                    self._validate_and_save()

    def _save_state(self) -> None:
        classes = [category.model_dump() for category in self._card.classes]
        self._folder.save_state(self._train_state.state() | {"classes": classes})

    def _validate_and_save(self) -> None:
        step = self._train_state.step
        network = self._train_state.result.eval()
        predictor = Predictor(self._card, network, self._context.device)
        figures, pictures = validate(predictor, self._validation, self._context)
        self._logger.record("validation", step, figures, pictures)
        accuracy = {name: round(figures[name], 2) for name in _HEADLINE if name in figures}
        source = f"measured on {self._data_name}/val at step {step}"
        card = self._card.model_copy(update={"accuracy": accuracy, "accuracy_source": source})
        self._folder.save_model(Checkpoint(card, network))
        self._logger.say(card.summary())
