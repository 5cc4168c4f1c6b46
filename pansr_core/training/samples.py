"""The stream of training batches. Each sample depends only on the seed and its own number."""

import functools
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from pansr_core.classes import LARS_CLASSES, WATER
from pansr_core.data.lars import LarsSplit
from pansr_core.errors import PansrError
from pansr_core.labels import LabelledFrame
from pansr_core.simulation.scenarios import random_frame
from pansr_core.training.augmentation import random_colour, random_focus, random_view
from pansr_core.training.conditioned_queries import Conditioning, draw_conditioning
from pansr_core.training.copy_paste import cut_objects, paste_objects
from pansr_core.training.proposal_losses import proposal_targets
from pansr_core.training.recipe import Recipe
from pansr_core.training.targets import TargetList, Targets, make_targets, pad_targets

# Seeds below this are left to the tests, so that they see scenes that were not trained on.
_FIRST_SIMULATED_SEED = 1_000_000
# Rendering costs several samples' time, so neighbouring samples are views of one scene.
_SAMPLES_PER_SCENE = 32


class Batch(NamedTuple):
    rgb: Tensor  # [B, H, W, 3] uint8
    indices: Tensor  # [B, H, W] int16
    proposal_targets: Tensor
    stuff: TargetList
    things: TargetList
    conditioning: Conditioning


class Batches(Dataset[Batch]):
    """Indexed by the range of sample numbers that make up a batch."""

    def __init__(self, splits: list[LarsSplit], recipe: Recipe) -> None:
        self.classes, self._recipe = splits[0].classes, recipe
        if any(split.classes != self.classes for split in splits):
            raise PansrError("the data sets have different classes")
        if recipe.data.simulated_share and self.classes != LARS_CLASSES:
            raise PansrError("simulated frames have the LaRS classes: set data.simulated_share=0")
        if recipe.data.copy_paste and WATER not in self.classes:
            raise PansrError("copy-paste needs the LaRS class water: set data.copy_paste=null")
        self._frames = [(split, number) for split in splits for number in range(len(split))]
        self._pool = self._cut_pool() if recipe.data.copy_paste else []

    def _cut_pool(self) -> list[LabelledFrame]:
        data, things = self._recipe.data, {c.id for c in self.classes if c.is_thing}
        real = [
            (split, number)
            for split, number in self._frames
            if any(segment.category_id in things for segment in split.entries[number].segments)
        ]

        def cut(place: int) -> list[LabelledFrame]:
            assert data.copy_paste
            is_real = place < len(real)
            frame = real[place][0][real[place][1]] if is_real else _simulated(place)
            return cut_objects(frame, things, data.copy_paste.least_area)

        with ThreadPoolExecutor() as threads:
            places = range(int(len(real) * (1 + data.simulated_share)))
            return [thing for objects in threads.map(cut, places) for thing in objects]

    def sample(self, number: int) -> tuple[np.ndarray, Targets, np.random.Generator]:
        data, seed = self._recipe.data, self._recipe.seed
        random = np.random.default_rng([seed, 0, number])
        if random.random() < data.simulated_share:
            frame = _simulated(number // _SAMPLES_PER_SCENE)
        else:
            epoch, place = divmod(number, len(self._frames))
            order = np.random.default_rng([seed, 1, epoch]).permutation(len(self._frames))
            split, entry = self._frames[order[place]]
            frame = split[entry]
        frame = random_view(frame, data, random)
        classified = len(frame.labels.segments)
        if data.copy_paste:
            frame = paste_objects(frame, self._pool, data.copy_paste, data.colour, random)
            classified = len(frame.labels.segments) if data.copy_paste.class_loss else classified
        rgb = frame.rgb
        if data.colour:
            rgb = random_focus(random_colour(rgb, data.colour, random), data.colour, random)
        return rgb, make_targets(frame.labels, self.classes, classified), random

    def __getitem__(self, numbers: range) -> Batch:
        strides = self._recipe.network.proposal_strides
        slots = self._recipe.losses.conditioned_queries
        pictures, targets, randoms = zip(*map(self.sample, numbers), strict=True)
        maps = [proposal_targets(target, strides) for target in targets]
        drawn = [
            draw_conditioning(target, strides, slots, random)
            for target, random in zip(targets, randoms, strict=True)
        ]
        indices, stuff, things = zip(*targets, strict=True)
        rgb, index, maps_tensor = (torch.from_numpy(np.stack(a)) for a in (pictures, indices, maps))
        conditioning = Conditioning(*map(np.stack, zip(*drawn, strict=True)))
        return Batch(
            rgb, index, maps_tensor, pad_targets([*stuff]), pad_targets([*things]), conditioning
        )


@functools.lru_cache(maxsize=2)
def _simulated(number: int) -> LabelledFrame:
    return random_frame(_FIRST_SIMULATED_SEED + number)


def start_worker(_: int) -> None:
    cv2.setNumThreads(0)  # the workers already fill the cores
    # Schedulers signal every process of a job. The trainer must get to save, and then stops us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
