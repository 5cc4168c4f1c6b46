"""One training step's forward pass: the network with deep supervision, and every loss."""

import numpy as np
import torch
from torch import Tensor, nn

from pansr_core.kernels.levels import take_cells
from pansr_core.model.inputs import normalise_and_pad
from pansr_core.model.pansr.decoder import Queries
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.model.pansr.network import Encoding, PanSR
from pansr_core.training.conditioned_queries import Conditioning, visibility
from pansr_core.training.matching import WEIGHTS, Guesses, Matches, match
from pansr_core.training.points import to_device
from pansr_core.training.prediction_losses import class_and_box_losses, mask_losses
from pansr_core.training.proposal_losses import proposal_losses
from pansr_core.training.recipe import Losses
from pansr_core.training.samples import Batch
from pansr_core.training.targets import NO_TARGET


class Objective(nn.Module):
    def __init__(self, network: PanSR, rules: Losses) -> None:
        super().__init__()
        self.network, self._rules = network, rules

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted losses by name; their sum is what training minimises."""
        device = self.network.class_head.weight.device
        rgb, index, maps = (tensor.to(device, non_blocking=True) for tensor in batch[:3])
        with torch.autocast("cuda", torch.bfloat16, enabled=device.type == "cuda"):
            encoding = self.network.encode(normalise_and_pad(rgb.permute(0, 3, 1, 2)))
            stuff, things, conditioned = self._guess(encoding, batch.conditioning)
        features = encoding.mask_features.float()
        per_level = proposal_losses(encoding.proposal_maps, maps, self._rules)
        losses = {f"proposal_{name}": loss.sum() for name, loss in per_level.items()}

        def add(kind: str, sums: dict[str, Tensor], count: int | np.integer) -> None:
            for name, loss in sums.items():
                losses[f"{kind}_{name}"] = loss * (WEIGHTS[name] / max(int(count), 1))

        layers = conditioned.class_logits.shape[1]
        is_used = batch.conditioning.groups >= 0
        images, predictions, slots = np.nonzero(is_used[:, None].repeat(layers, axis=1))
        own = Matches(images, predictions, slots, batch.conditioning.things[images, slots])
        add(
            "conditioned",
            class_and_box_losses(conditioned, batch.things, own, index),
            is_used.sum(),
        )

        kinds = {"stuff": (stuff, batch.stuff), "thing": (things, batch.things)}
        every_match = match(list(kinds.values()), features, index, self._rules.points)
        for (kind, (guesses, targets)), matches in zip(kinds.items(), every_match, strict=True):
            sums = class_and_box_losses(guesses, targets, matches, index)
            sums |= mask_losses(guesses, targets, matches, features, index, self._rules.points)
            add(kind, sums, np.count_nonzero(targets.numbers != NO_TARGET))
        return losses

    def _guess(
        self, encoding: Encoding, conditioning: Conditioning
    ) -> tuple[Guesses, Guesses, Guesses]:
        """The predictions of the stuff, the thing and the mask-conditioned queries."""
        network, device = self.network, encoding.memory.device
        groups, _, cells, noisy_boxes = (to_device(field, device) for field in conditioning)
        (content, boxes), used = network.queries(encoding.proposals)
        first_thing, first_extra = network.config.stuff_queries, used.shape[1]
        extra = network.thing_content(take_cells(encoding.proposal_features, cells))
        boxes = torch.cat([boxes, noisy_boxes], dim=1)
        # Only the proposals' own prediction trains their pooling: the decoder gets it detached.
        alone = torch.cat([content, extra], dim=1)
        given = torch.cat(
            [content[:, :first_thing], content[:, first_thing:].detach(), extra], dim=1
        )

        states = network.decoder(Queries(given, boxes), visibility(used, groups), *encoding[:2])
        outputs = network.decoder.output(
            Queries(*(torch.stack(f, 1) for f in zip(*states, strict=True)))
        )
        content = torch.cat([alone[:, None], given[:, None], outputs.content], dim=1)
        boxes = torch.cat([boxes[:, None], boxes[:, None], outputs.boxes], dim=1)
        logits, embeddings = (result.float() for result in network.heads(content))

        stuff, things = np.s_[:, 1:, :first_thing], np.s_[:, :, first_thing:first_extra]
        extras = np.s_[:, 1:, first_extra:]
        is_limited = torch.ones_like(boxes[things][..., 0], dtype=torch.bool)
        windows = mask_windows(
            boxes[things].detach(), is_limited, *encoding.mask_features.shape[2:]
        )
        return (
            Guesses(logits[stuff], embeddings[stuff], used[:, :first_thing]),
            Guesses(
                logits[things], embeddings[things], used[:, first_thing:], boxes[things], windows
            ),
            Guesses(logits[extras], embeddings[extras], groups >= 0, boxes[extras]),
        )
