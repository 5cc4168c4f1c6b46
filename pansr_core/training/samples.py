"""The stream of training samples. Each sample depends only on the seed and its own number."""

import functools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from numpy.random import Generator

from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.simulation.scenarios import random_frame
from pansr_core.structures.classes import (
    BUOY,
    LARS_CLASSES,
    STATIC_OBSTACLE,
    WATER,
    Category,
    id_of,
)
from pansr_core.structures.labels import LabelledFrame
from pansr_core.training.augmentation import happens, random_colour, random_focus, random_view
from pansr_core.training.copy_paste import cut_objects, paste_objects
from pansr_core.training.objective import Batch, Sample
from pansr_core.training.objectives import OBJECTIVES
from pansr_core.training.recipe import Recipe
from pansr_core.training.sources import epoch_order, picture_weights
from pansr_core.training.synthesis.occluders import add_occluder
from pansr_core.training.synthesis.weather import EFFECTS, other_water
from pansr_core.training.targets import make_targets

# Seeds below this are left to the tests, so that they see scenes that were not trained on.
_FIRST_SIMULATED_SEED = 1_000_000
# Rendering costs several samples' time, so neighbouring samples are views of one scene.
_SAMPLES_PER_SCENE = 32
_MOST_VOID_SHARE = 0.2  # of a picture that counts as wholly labelled
_LEAST_DRY_SHARE = 0.7
_MOST_DRY_PICTURES = 200
_DRY_SIZE = (512, 384)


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
        self._weights = picture_weights(splits, recipe.data.source_weights)
        self._used_frames = [self._frames[place] for place in np.flatnonzero(self._weights)]
        self._obstacle = id_of(STATIC_OBSTACLE, self.classes)
        self._buoy = _only_buoy_id(self.classes)
        self._pool = self._cut_pool() if recipe.data.copy_paste else []
        self._dry_pictures = self._find_dry_pictures() if recipe.data.occluder_share else []

    def _cut_pool(self) -> list[LabelledFrame]:
        data = self._recipe.data
        things = {c.id for c in self.classes if c.is_thing}
        real = [
            (split, number)
            for split, number in self._used_frames
            if any(segment.category_id in things for segment in split.entries[number].segments)
        ]

        def cut(place: int) -> list[LabelledFrame]:
            assert data.copy_paste
            if place < len(real):
                split, number = real[place]
                frame = split[number]
            else:
                frame = _simulated(place)
            return cut_objects(frame, things, data.copy_paste.least_area)

        with ThreadPoolExecutor() as threads:
            places = range(int(len(real) * (1 + data.simulated_share)))
            return [thing for objects in threads.map(cut, places) for thing in objects]

    def _find_dry_pictures(self) -> list[np.ndarray]:
        """Those that are nearly all static obstacle, of which occluders are cut."""
        pictures = []
        for split, number in self._used_frames:
            class_ids = {segment.category_id for segment in split.entries[number].segments}
            if self._obstacle in class_ids and self._water not in class_ids:
                rgb, labels = split[number]
                if np.mean(labels.category_ids() == self._obstacle) > _LEAST_DRY_SHARE:
                    pictures.append(cv2.resize(rgb, _DRY_SIZE, interpolation=cv2.INTER_AREA))
            if len(pictures) == _MOST_DRY_PICTURES:
                break
        return pictures

    def _frame(self, number: int, random: Generator) -> LabelledFrame:
        if random.random() < self._recipe.data.simulated_share:
            return _simulated(number // _SAMPLES_PER_SCENE)
        epoch, place = divmod(number, len(self._frames))
        order = epoch_order(self._weights, self._recipe.seed, epoch)
        split, entry = self._frames[order[place]]
        return split[entry]

    def _is_water(self, frame: LabelledFrame) -> np.ndarray:
        return frame.labels.category_ids() == self._water

    def sample(self, number: int) -> Sample:
        data = self._recipe.data
        random = np.random.default_rng([self._recipe.seed, 0, number])
        frame = self._frame(number, random)
        # Judged before the view is padded with void.
        is_partial = bool(np.mean(frame.labels.indices == 0) > _MOST_VOID_SHARE)
        frame = random_view(frame, data, random)
        if happens(data.other_water_share, random):
            frame = frame._replace(rgb=other_water(frame.rgb, self._is_water(frame), random))
        # Where water is unlabelled, nothing would stop an occluder's class from spreading over it.
        has_water = any(segment.category_id == self._water for segment in frame.labels.segments)
        can_occlude = has_water or not is_partial
        if self._water is not None and can_occlude and happens(data.occluder_share, random):
            frame = add_occluder(frame, self._water, self._obstacle, self._dry_pictures, random)
        classified = len(frame.labels.segments)
        if data.copy_paste:
            frame = paste_objects(
                frame, self._pool, self._water, data.copy_paste, data.colour, random, self._buoy
            )
            if data.copy_paste.class_loss:
                classified = len(frame.labels.segments)
        targets = make_targets(frame.labels, self.classes, classified)
        return Sample(self._relit(frame, random), targets, random, frame.labels, is_partial)

    def _relit(self, frame: LabelledFrame, random: Generator) -> np.ndarray:
        """Comes last, so that what was pasted is in the same light and air as the rest."""
        data = self._recipe.data
        rgb = frame.rgb
        colour = data.colour
        for name, effect in EFFECTS.items():
            if happens(getattr(data.weather, name), random):
                rgb = effect(rgb, self._is_water(frame), random)
                colour = data.colour / 2  # both at full strength would leave nothing to see
        if colour:
            rgb = random_focus(random_colour(rgb, colour, random), colour, random)
        return rgb

    def batch(self, numbers: range) -> Batch:
        recipe = self._recipe
        objective = OBJECTIVES[recipe.network.architecture]
        samples = [self.sample(number) for number in numbers]
        targets = [sample.targets for sample in samples]
        randoms = [sample.random for sample in samples]
        wanted, counts = objective.prepare(recipe.network, recipe.losses, targets, randoms)
        wanted = objective.add_picture_targets(wanted, recipe.losses, samples, self.classes)
        rgb = np.stack([sample.rgb for sample in samples])
        indices = np.stack([target.indices for target in targets])
        return Batch(torch.from_numpy(rgb), torch.from_numpy(indices), wanted, counts)


def _only_buoy_id(classes: tuple[Category, ...]) -> int | None:
    """None beside classes such as `red buoy`, which a drawn buoy's label would contradict."""
    buoys = tuple(c for c in classes if c.is_thing and BUOY.name in c.name.lower())
    return id_of(BUOY, buoys) if len(buoys) == 1 else None


@functools.lru_cache(maxsize=2)
def _simulated(number: int) -> LabelledFrame:
    return random_frame(_FIRST_SIMULATED_SEED + number)
