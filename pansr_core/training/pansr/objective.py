"""PanSR's forward pass in training: the network with deep supervision, and every loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pansr_core.model.pansr.decoder import Queries
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.model.pansr.network import PanSR
from pansr_core.model.pansr.proposals import ProposalMaps
from pansr_core.training.objective import Objective, to_device
from pansr_core.training.pansr.batch_targets import (
    BatchTargets,
    batch_targets,
    with_picture_targets,
)
from pansr_core.training.pansr.extra_queries import (
    EXTRA_CONTENT,
    Conditioning,
    visibility,
)
from pansr_core.training.pansr.loss_config import Losses
from pansr_core.training.pansr.matching import REFINEMENTS, WEIGHTS, Matches, Predictions, match
from pansr_core.training.pansr.points import Points
from pansr_core.training.pansr.prediction_losses import class_and_box_losses, mask_losses
from pansr_core.training.pansr.proposal_losses import proposal_losses
from pansr_core.training.pansr.spare_queries import spare_mask_loss
from pansr_core.training.pansr.water_loss import water_loss


class Outputs(NamedTuple):
    stuff: Predictions
    things: Predictions
    extra: Predictions
    mask_features: Tensor
    maps: ProposalMaps


class PanSRObjective(Objective):
    LossConfig = Losses
    prepare = staticmethod(batch_targets)
    add_picture_targets = staticmethod(with_picture_targets)

    def __init__(self, network: PanSR, rules: Losses, mixed_precision: bool) -> None:
        super().__init__(network, rules, mixed_precision)
        self.extra_content = EXTRA_CONTENT[rules.extra_queries](network)

    def predict(self, images: Tensor, wanted: BatchTargets) -> Outputs:
        network = self.network
        encoding = self.network.encode(images)
        drawn = wanted.conditioning
        groups = to_device(drawn.groups, images.device)
        noisy_boxes = to_device(drawn.boxes, images.device)
        ordinary, used = network.queries(encoding.proposals)
        first_thing = network.config.stuff_queries
        first_extra = used.shape[1]
        extra = Queries(self.extra_content(network, encoding, drawn), noisy_boxes)
        learned = Queries._make(field[:, :first_thing] for field in ordinary)
        proposed = Queries._make(field[:, first_thing:] for field in ordinary)
        # Supervised are the proposals themselves, the decoder's input, and each of its layers.
        initial = _joined(torch.cat, ordinary, extra)
        decoder_input = _joined(torch.cat, learned, network.proposals.for_decoder(proposed), extra)
        visible = visibility(used, groups)
        states = network.decoder(decoder_input, visible, encoding.memory, encoding.sizes)
        layers = network.decoder.output(_joined(torch.stack, *states))
        content, boxes = _joined(torch.cat, _joined(torch.stack, initial, decoder_input), layers)
        logits, embeddings = network.heads(content)
        embeddings = embeddings.float()
        stuff = np.s_[:, 1:, :first_thing]
        things = np.s_[:, :, first_thing:first_extra]
        extras = np.s_[:, 1:, first_extra:]
        is_limited = torch.ones_like(boxes[things][..., 0], dtype=torch.bool)
        height, width = encoding.mask_features.shape[2:]
        windows = mask_windows(
            boxes[things].detach(), is_limited, height, width, network.config.masks
        )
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
        pictures, *counts = totals[:4].tolist()
        features = outputs.mask_features
        points = Points._make(field.to(index.device, non_blocking=True) for field in wanted.points)
        kinds = [(outputs.stuff, wanted.stuff), (outputs.things, wanted.things)]
        refine = REFINEMENTS[self.rules.matching]
        stuff_matches, thing_matches = match(kinds, features, index, points.for_matching, refine)
        stuff = (outputs.stuff, wanted.stuff, stuff_matches)
        things = (outputs.things, wanted.things, thing_matches)
        sums = [
            class_and_box_losses(*stuff, index, wanted.unknown_classes)
            | mask_losses(*stuff, features, index, points),
            class_and_box_losses(*things, index, complete_classes=wanted.complete_classes)
            | mask_losses(*things, features, _outlined(index, wanted.unknown_classes), points),
        ]
        own = _own_things(wanted.conditioning, layers=outputs.extra.class_logits.shape[1])
        sums.append(class_and_box_losses(outputs.extra, wanted.things, own, index))
        losses = {}
        for kind, count, named in zip(("stuff", "thing", "conditioned"), counts, sums, strict=True):
            for name, loss in named.items():
                losses[f"{kind}_{name}"] = loss * (WEIGHTS[name] / max(count, 1))
        if wanted.maps is not None:
            maps = wanted.maps.to(index.device, non_blocking=True)
            per_level = proposal_losses(outputs.maps, maps, pictures, totals[4:], self.rules)
            losses |= {f"proposal_{name}": loss.sum() for name, loss in per_level.items()}
        if wanted.water is not None:
            water = water_loss(outputs.stuff, features, wanted.water)
            losses["water"] = water * self.rules.water_weight / pictures
        if self.rules.spare_mask_weight:
            spare = spare_mask_loss(outputs.stuff, stuff_matches, features, index, points.fresh)
            losses["spare_masks"] = spare * self.rules.spare_mask_weight / pictures
        return losses


def _outlined(index: Tensor, unknown_classes: np.ndarray | None) -> Tensor:
    """Where little is labelled, the void round a thing is all that shows where the thing ends."""
    if unknown_classes is None:
        return index
    is_partial = to_device(unknown_classes, index.device).any(1)
    return torch.where(is_partial[:, None, None], index.clamp_min(0), index)


def _joined(join: Callable[[Any, int], Tensor], *queries: Queries) -> Queries:
    return Queries._make(join(fields, 1) for fields in zip(*queries, strict=True))


def _own_things(conditioning: Conditioning, layers: int) -> Matches:
    """An extra query needs no matching: it stands for one thing in every layer."""
    images, predictions, slots = np.nonzero((conditioning.groups >= 0)[:, None].repeat(layers, 1))
    return Matches(images, predictions, slots, conditioning.things[images, slots])
