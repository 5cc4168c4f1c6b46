"""Times the loader on one core, and a training step by stage."""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from pansr_core.data.coco_panoptic import write_split
from pansr_core.data.layouts import find_split
from pansr_core.data.split import Split
from pansr_core.inference.benchmark import StageTimer, peak_memory_mb
from pansr_core.model.architectures import build_network
from pansr_core.simulation.scenarios import random_frame
from pansr_core.training.distributed import DistributedContext, distributed_context
from pansr_core.training.loader import Steps
from pansr_core.training.recipe import Recipe
from pansr_core.training.recipe_files import load_recipe
from pansr_core.training.samples import Samples
from pansr_core.training.train_state import TrainState

LOADED_PICTURES = 64
SIMULATED_FRAMES = 8


def time_loader(samples: Samples) -> None:
    cv2.setNumThreads(0)
    started = time.perf_counter()
    for number in range(0, LOADED_PICTURES, 2):
        samples.batch(range(number, number + 2))
    print(f"loader: {LOADED_PICTURES / (time.perf_counter() - started):.1f} pictures/s on one core")


def time_steps(samples: Samples, recipe: Recipe, context: DistributedContext, count: int) -> None:
    on_gpu = context.device.type == "cuda"
    torch.set_float32_matmul_precision("high" if on_gpu else "highest")  # as the trainer does
    train_state = TrainState(build_network(recipe.network, len(samples.classes)), recipe, context)
    steps = Steps(samples, recipe, context)
    timer = StageTimer(context.device)
    warm_up_steps = 3 if on_gpu else 1
    for step in range(warm_up_steps + count):
        batches = steps[step]
        assert isinstance(batches, list), batches
        if step == warm_up_steps:
            timer.times.clear()
        timer.start()
        train_state.learn(batches, timer.lap)
    seconds = {stage: np.sum(ms) / 1000 / count for stage, ms in timer.times.items()}
    step_s = sum(seconds.values())
    print(", ".join(f"{stage} {value:.3f} s" for stage, value in seconds.items()))
    print(f"{step_s:.3f} s a step, {recipe.batch_size / step_s:.3g} pictures/s on {context.device}")
    print(f"peak memory in MB: {peak_memory_mb(context.device)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("data", help="a data set's folder, or the word simulated")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=2, help="how many to time")
    options = parser.parse_args()

    recipe = load_recipe(options.recipe, options.overrides)
    with tempfile.TemporaryDirectory() as scratch, distributed_context(options.device) as context:
        root = Path(options.data)
        if options.data == "simulated":
            root = Path(scratch)
            frames = ((f"frame_{seed}", random_frame(seed)) for seed in range(SIMULATED_FRAMES))
            write_split(root / "train", frames)
        samples = Samples([Split(find_split(root, "train"))], recipe)
        time_loader(samples)
        time_steps(samples, recipe, context, options.steps)


if __name__ == "__main__":
    main()
