"""MaX-DeepLab's forward pass in training: the PQ-style loss and the three auxiliary ones."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from pansr_core.kernels.mask_candidates import MASK_STRIDE
from pansr_core.model.contract import Prediction
from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
from pansr_core.model.max_deeplab.network import MaXDeepLab, pixel_head
from pansr_core.support.settings import Settings
from pansr_core.training.max_deeplab.losses import (
    dice_table,
    discrimination_loss,
    match,
    pixel_cross_entropy,
    pq_style_loss,
)
from pansr_core.training.objective import Objective, to_device
from pansr_core.training.targets import IGNORED, TargetList, Targets, pad_targets

_LEAST_LOG_PROBABILITY = -60  # below it the probability is denormal, which is many times slower


class LossWeights(Settings):
    pq_style: NonNegativeFloat = 3
    discrimination: NonNegativeFloat = 1
    mask_id: NonNegativeFloat = 0.3
    semantic: NonNegativeFloat = 1


class MaXDeepLabObjective(Objective):
    LossConfig = LossWeights

    def __init__(self, network: MaXDeepLab, rules: LossWeights, mixed_precision: bool) -> None:
        super().__init__(network, rules, mixed_precision)
        width = network.config.stages[-1].width
        logits = network.class_head.out_features
        self.semantic_head = nn.Sequential(pixel_head(width), nn.Conv2d(width, logits, 1))

    @staticmethod
    def prepare(
        config: MaXDeepLabConfig,
        rules: LossWeights,
        targets: list[Targets],
        randoms: list[Generator],
    ) -> tuple[TargetList, np.ndarray]:
        """Stuff and things are one list. Only pictures are counted."""
        lists = []
        for target in targets:
            fields = zip(target.stuff, target.things, strict=True)
            lists.append(TargetList(*map(np.concatenate, fields)))
        return pad_targets(lists), np.array([len(targets)], float)

    def predict(self, images: Tensor, wanted: TargetList) -> tuple[Prediction, Tensor]:
        pixels, memory = self.network.paths(images)
        return self.network.heads(pixels, memory), self.semantic_head(pixels)

    def losses(
        self,
        outputs: tuple[Prediction, Tensor],
        index: Tensor,
        wanted: TargetList,
        totals: np.ndarray,
    ) -> dict[str, Tensor]:
        prediction, semantic_maps = outputs
        semantic_logits = semantic_maps.float().flatten(2)
        numbers = to_device(wanted.numbers, index.device)
        classes = to_device(wanted.logits, index.device)
        middles = slice(MASK_STRIDE // 2, None, MASK_STRIDE)
        cells = index[:, middles, middles].flatten(1)[:, None]
        true_masks = (cells == numbers[..., None]).float()
        is_target = true_masks.any(2)  # one that falls between the cells teaches nothing
        features = prediction.mask_features.float().flatten(2)
        log_masks = (prediction.mask_embeddings.float() @ features).log_softmax(1)
        masks = log_masks.clamp_min(_LEAST_LOG_PROBABILITY).exp()
        masks = torch.where(cells == IGNORED, 0, masks)
        dice = dice_table(masks, true_masks)
        log_all = prediction.class_logits.log_softmax(2)
        log_classes = log_all.gather(2, classes[:, None].expand_as(dice))
        pairs = match(log_classes.exp() * dice, is_target)
        # Only each target's own slot matters, which saves a pass over all slots.
        slots = pairs.float().argmax(1)[..., None].expand_as(true_masks)
        matched_masks = torch.where(pairs.any(1)[..., None], true_masks, 0)
        true_classes = F.one_hot(classes, semantic_logits.shape[1]).mT.float() @ true_masks
        losses = {
            "pq_style": pq_style_loss(log_classes, log_all[..., 0], dice, pairs),
            "discrimination": discrimination_loss(features, true_masks, is_target),
            "mask_id": pixel_cross_entropy(log_masks.gather(1, slots), matched_masks),
            "semantic": pixel_cross_entropy(semantic_logits.log_softmax(1), true_classes),
        }
        return {
            name: getattr(self.rules, name) / totals[0] * loss.sum()
            for name, loss in losses.items()
        }
