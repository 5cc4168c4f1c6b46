"""The stream of training samples. Each sample depends only on the seed and its own number."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.simulation.scenarios import random_frame
from pansr_core.structures.classes import LARS_CLASSES, WATER, id_of
from pansr_core.structures.labels import LabelledFrame
from pansr_core.training.augmentation import random_colour, random_focus, random_view
from pansr_core.training.copy_paste import cut_objects, paste_objects
from pansr_core.training.objective import Batch
from pansr_core.training.objectives import OBJECTIVES
from pansr_core.training.recipe import Recipe
from pansr_core.training.targets import Targets, make_targets

# Seeds below this are left to the tests, so that they see scenes that were not trained on.
_FIRST_SIMULATED_SEED = 1_000_000
# Rendering costs several samples' time, so neighbouring samples are views of one scene.
_SAMPLES_PER_SCENE = 32


class Samples:
    def __init__(self, splits: list[Split], recipe: Recipe) -> None:
        self.classes = splits[0].classes
        self._recipe = recipe
        if recipe.data.simulated_share and not set(LARS_CLASSES) <= set(self.classes):
            raise PansrError("simulated frames have the LaRS classes: set data.simulated_share=0")
        self._water = id_of(WATER, self.classes)
        if recipe.data.copy_paste and self._water is None:
            raise PansrError("copy-paste needs a class named water: set data.copy_paste=null")
        self._frames = [(split, number) for split in splits for number in range(len(split))]
        self._pool = self._cut_pool() if recipe.data.copy_paste else []

    def _cut_pool(self) -> list[LabelledFrame]:
        data = self._recipe.data
        things = {c.id for c in self.classes if c.is_thing}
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
        data = self._recipe.data
        seed = self._recipe.seed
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
            frame = paste_objects(
                frame, self._pool, self._water, data.copy_paste, data.colour, random
            )
            classified = len(frame.labels.segments) if data.copy_paste.class_loss else classified
        rgb = frame.rgb
        if data.colour:
            rgb = random_focus(random_colour(rgb, data.colour, random), data.colour, random)
        return rgb, make_targets(frame.labels, self.classes, classified), random

    def batch(self, numbers: range) -> Batch:
        recipe = self._recipe
        pictures, targets, randoms = map(list, zip(*map(self.sample, numbers), strict=True))
        rgb, index = (
            torch.from_numpy(np.stack(a)) for a in (pictures, [t.indices for t in targets])
        )
        prepare = OBJECTIVES[recipe.network.architecture].prepare
        return Batch(rgb, index, *prepare(recipe.network, recipe.losses, targets, randoms))


@functools.lru_cache(maxsize=2)
def _simulated(number: int) -> LabelledFrame:
    return random_frame(_FIRST_SIMULATED_SEED + number)
