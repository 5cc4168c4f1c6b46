"""What a batch should make PanSR say. It is made in the loader, on the host."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.structures.classes import WATER, Category, id_of
from pansr_core.training.objective import Sample
from pansr_core.training.pansr.extra_queries import Conditioning, draw_conditioning
from pansr_core.training.pansr.loss_config import Losses
from pansr_core.training.pansr.points import Points, draw_points
from pansr_core.training.pansr.proposal_losses import proposal_targets
from pansr_core.training.pansr.water_loss import WaterTargets, water_costs
from pansr_core.training.targets import NO_TARGET, TargetList, Targets, pad_targets


class BatchTargets(NamedTuple):
    stuff: TargetList
    things: TargetList
    conditioning: Conditioning
    points: Points
    maps: Tensor | None  # for object-centric proposals
    unknown_classes: np.ndarray | None = None  # [B, 1 + classes]: unlabelled, yet maybe there
    complete_classes: np.ndarray | None = None  # likewise: every object of these is labelled
    water: WaterTargets | None = None


def batch_targets(
    config: PanSRConfig, rules: Losses, targets: list[Targets], randoms: list[Generator]
) -> tuple[BatchTargets, np.ndarray]:
    """Counted are pictures, stuff, things and extra queries, then the proposals' targets."""
    strides = config.proposal_strides
    drawn = [
        draw_conditioning(picture, strides, rules.conditioned_queries, random)
        for picture, random in zip(targets, randoms, strict=True)
    ]
    conditioning = Conditioning._make(np.stack(field) for field in zip(*drawn, strict=True))
    stuff = pad_targets([picture.stuff for picture in targets])
    things = pad_targets([picture.things for picture in targets])
    stuff_count = np.count_nonzero(stuff.numbers != NO_TARGET)
    thing_count = np.count_nonzero(things.numbers != NO_TARGET)
    extra_count = np.count_nonzero(conditioning.groups >= 0)
    counts = np.array([len(targets), stuff_count, thing_count, extra_count], float)
    maps = None
    if config.queries == "object_centric":
        proposals = [proposal_targets(picture, strides) for picture in targets]
        maps = torch.from_numpy(np.stack([cells for cells, _ in proposals]))
        counts = np.append(counts, sum(per_level for _, per_level in proposals))
    points = draw_points(rules.points, randoms)
    return BatchTargets(stuff, things, conditioning, points, maps), counts


def with_picture_targets(
    wanted: BatchTargets, rules: Losses, samples: list[Sample], classes: tuple[Category, ...]
) -> BatchTargets:
    """Fills in `unknown_classes`, and `water` if the recipe has that loss."""
    unknown_classes = np.zeros((len(samples), 1 + len(classes)), bool)
    for is_unknown, sample in zip(unknown_classes, samples, strict=True):
        is_unknown[1:] = sample.is_partial
        is_unknown[sample.targets.stuff.logits] = False
    # A picture that outlines only things outlines all of those classes. Without this it would
    # have no negative example, and everything would become a boat.
    complete_classes = np.zeros_like(unknown_classes)
    for is_complete, sample in zip(complete_classes, samples, strict=True):
        if sample.is_partial and not len(sample.targets.stuff.logits):
            is_complete[sample.targets.things.logits] = True
    wanted = wanted._replace(unknown_classes=unknown_classes, complete_classes=complete_classes)
    water_id = id_of(WATER, classes)
    if not rules.water_weight or water_id is None:
        return wanted
    logit = 1 + [category.id for category in classes].index(water_id)
    costs = np.stack([water_costs(s.labels, water_id, rules.false_water_cost) for s in samples])
    # With obstacles labelled and water not, the cheapest answer would be no water anywhere.
    costs[unknown_classes[:, logit]] = 0
    return wanted._replace(water=WaterTargets(logit, torch.from_numpy(costs)))
