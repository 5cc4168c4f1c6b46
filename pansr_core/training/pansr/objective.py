"""PanSR's forward pass in training: the network with deep supervision, and every loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.decoder import Queries
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.model.pansr.network import PanSR
from pansr_core.model.pansr.proposals import ProposalMaps
from pansr_core.training.objective import Objective, to_device
from pansr_core.training.pansr.extra_queries import (
    EXTRA_CONTENT,
    Conditioning,
    draw_conditioning,
    visibility,
)
from pansr_core.training.pansr.loss_config import Losses
from pansr_core.training.pansr.matching import REFINEMENTS, WEIGHTS, Matches, Predictions, match
from pansr_core.training.pansr.points import Points, draw_points
from pansr_core.training.pansr.prediction_losses import class_and_box_losses, mask_losses
from pansr_core.training.pansr.proposal_losses import proposal_losses, proposal_targets
from pansr_core.training.targets import NO_TARGET, TargetList, Targets, pad_targets


class BatchTargets(NamedTuple):
    stuff: TargetList
    things: TargetList
    conditioning: Conditioning
    points: Points
    maps: Tensor | None  # for object-centric proposals


class Outputs(NamedTuple):
    stuff: Predictions
    things: Predictions
    extra: Predictions
    mask_features: Tensor
    maps: ProposalMaps


class PanSRObjective(Objective):
    LossConfig = Losses

    def __init__(self, network: PanSR, rules: Losses, mixed_precision: bool) -> None:
        super().__init__(network, rules, mixed_precision)
        self.extra_content = EXTRA_CONTENT[rules.extra_queries](network)

    @staticmethod
    def prepare(
        config: PanSRConfig, rules: Losses, targets: list[Targets], randoms: list[Generator]
    ) -> tuple[BatchTargets, np.ndarray]:
        """Counted are pictures, stuff, things and extra queries, then the proposals' targets."""
        strides = config.proposal_strides
        slots = rules.conditioned_queries
        pairs = zip(targets, randoms, strict=True)
        drawn = [draw_conditioning(target, strides, slots, random) for target, random in pairs]
        conditioning = Conditioning(*map(np.stack, zip(*drawn, strict=True)))
        _, *kinds = zip(*targets, strict=True)
        stuff, things = (pad_targets([*kind]) for kind in kinds)
        used = (stuff.numbers != NO_TARGET, things.numbers != NO_TARGET, conditioning.groups >= 0)
        counts = np.array([len(targets), *map(np.count_nonzero, used)], float)
        maps = None
        if config.queries == "object_centric":
            each, per_level = zip(*(proposal_targets(t, strides) for t in targets), strict=True)
            counts = np.append(counts, sum(per_level))
            maps = torch.from_numpy(np.stack(each))
        return BatchTargets(
            stuff, things, conditioning, draw_points(rules.points, randoms), maps
        ), counts

    def predict(self, images: Tensor, wanted: BatchTargets) -> Outputs:
        network = self.network
        encoding = self.network.encode(images)
        drawn = wanted.conditioning
        groups, noisy_boxes = (to_device(f, images.device) for f in (drawn.groups, drawn.boxes))
        ordinary, used = network.queries(encoding.proposals)
        first_thing = network.config.stuff_queries
        first_extra = used.shape[1]
        extra = Queries(self.extra_content(network, encoding, drawn), noisy_boxes)
        learned, proposed = (
            Queries(*(field[:, kind] for field in ordinary)) for kind in network.config.query_kinds
        )
        alone = _joined(torch.cat, ordinary, extra)
        given = _joined(torch.cat, learned, network.proposals.for_decoder(proposed), extra)
        states = network.decoder(given, visibility(used, groups), *encoding[:2])
        layers = network.decoder.output(_joined(torch.stack, *states))
        content, boxes = _joined(torch.cat, _joined(torch.stack, alone, given), layers)
        logits, embeddings = (result.float() for result in network.heads(content))
        stuff = np.s_[:, 1:, :first_thing]
        things = np.s_[:, :, first_thing:first_extra]
        extras = np.s_[:, 1:, first_extra:]
        is_limited = torch.ones_like(boxes[things][..., 0], dtype=torch.bool)
        grid = encoding.mask_features.shape[2:]
        windows = mask_windows(boxes[things].detach(), is_limited, *grid, network.config.masks)  # type: ignore[call-arg]
        return Outputs(
            Predictions(logits[stuff], embeddings[stuff], used[:, :first_thing]),
            Predictions(
                logits[things], embeddings[things], used[:, first_thing:], boxes[things], windows
            ),
            Predictions(logits[extras], embeddings[extras], groups >= 0, boxes[extras]),
            encoding.mask_features.float(),
            encoding.proposal_maps,
        )

    def losses(
        self, outputs: Outputs, index: Tensor, wanted: BatchTargets, totals: np.ndarray
    ) -> dict[str, Tensor]:
        (pictures, *counts) = totals[:4].tolist()
        features = outputs.mask_features
        points = Points(*(field.to(index.device, non_blocking=True) for field in wanted.points))
        kinds = [(outputs.stuff, wanted.stuff), (outputs.things, wanted.things)]
        refine = REFINEMENTS[self.rules.matching]
        every_match = match(kinds, features, index, points.for_matching, refine)
        sums = [
            class_and_box_losses(*kind, matches, index)
            | mask_losses(*kind, matches, features, index, points)
            for kind, matches in zip(kinds, every_match, strict=True)
        ]
        own = _own_things(wanted.conditioning, layers=outputs.extra.class_logits.shape[1])
        sums.append(class_and_box_losses(outputs.extra, wanted.things, own, index))
        losses = {
            f"{kind}_{name}": loss * (WEIGHTS[name] / max(count, 1))
            for kind, count, named in zip(
                ("stuff", "thing", "conditioned"), counts, sums, strict=True
            )
            for name, loss in named.items()
        }
        if wanted.maps is not None:
            maps = wanted.maps.to(index.device, non_blocking=True)
            per_level = proposal_losses(outputs.maps, maps, pictures, totals[4:], self.rules)
            losses |= {f"proposal_{name}": loss.sum() for name, loss in per_level.items()}
        return losses


def _joined(join: Callable[[Any, int], Tensor], *queries: Queries) -> Queries:
    return Queries(*(join(fields, 1) for fields in zip(*queries, strict=True)))


def _own_things(conditioning: Conditioning, layers: int) -> Matches:
    """An extra query needs no matching: it stands for one thing in every layer."""
    images, predictions, slots = np.nonzero((conditioning.groups >= 0)[:, None].repeat(layers, 1))
    return Matches(images, predictions, slots, conditioning.things[images, slots])
