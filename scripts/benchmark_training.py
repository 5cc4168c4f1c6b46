"""Times the loader on one core, and a training step by stage.

python scripts/benchmark_training.py RECIPE DATA_ROOT [KEY=VALUE...]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from pansr_core.data.layouts import find_split
from pansr_core.data.split import Split
from pansr_core.inference.benchmark import StageTimer, peak_memory_mb
from pansr_core.model.architectures import build_network
from pansr_core.training.distributed import distributed_context
from pansr_core.training.loader import Steps
from pansr_core.training.recipe_files import load_recipe
from pansr_core.training.samples import Samples
from pansr_core.training.train_state import TrainState

LOADED_PICTURES = 64
TIMED_STEPS = 2

if __name__ == "__main__":
    recipe = load_recipe(Path(sys.argv[1]), sys.argv[3:])
    samples = Samples([Split(find_split(Path(sys.argv[2]), "train"))], recipe)
    cv2.setNumThreads(0)
    started = time.perf_counter()
    for number in range(0, LOADED_PICTURES, 2):
        samples.batch(range(number, number + 2))
    print(f"loader: {LOADED_PICTURES / (time.perf_counter() - started):.1f} pictures/s on one core")

    with distributed_context("auto") as context:
        train_state = TrainState(
            build_network(recipe.network, len(samples.classes)), recipe, context
        )
        steps = Steps(samples, recipe, context)
        timer = StageTimer(context.device)
        for step in range(1 + TIMED_STEPS):
            batches = steps[step]
            assert isinstance(batches, list), batches
            if step == 1:  # the first was the warm-up
                timer.times.clear()
            timer.start()
            train_state.learn(batches, timer.lap)
        seconds = {stage: np.sum(ms) / 1000 / TIMED_STEPS for stage, ms in timer.times.items()}
        print(", ".join(f"{stage} {value:.2f} s" for stage, value in seconds.items()))
        print(f"{recipe.batch_size / sum(seconds.values()):.3g} pictures/s on {context.device}")
        print(f"peak memory in MB: {peak_memory_mb(context.device)}")
