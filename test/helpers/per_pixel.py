"""The least that an architecture needs: a per-pixel classifier with one query for each class."""

from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from pansr_core.kernels.mask_candidates import MASK_STRIDE
from pansr_core.model.contract import ArchitectureConfig, Count, Network, Prediction, checksum
from pansr_core.model.segments import Detections, assemble, fetch_finite
from pansr_core.structures.label_images import bounding_corners
from pansr_core.support.settings import Settings
from pansr_core.training.objective import Objective


class PerPixelConfig(ArchitectureConfig):
    architecture: Literal["per_pixel"] = "per_pixel"
    width: Count = 8


class PerPixel(Network):
    def __init__(self, config, classes, pretrained=False):
        super().__init__()
        self.config = config
        self.backbone = nn.Conv2d(3, config.width, MASK_STRIDE, stride=MASK_STRIDE)
        self.gain = nn.Parameter(torch.ones(1))
        self.mixer = nn.Sequential(nn.ReLU(), nn.Conv2d(config.width, config.width, 1))
        self.class_head = nn.Linear(config.width, 1 + classes)

    def parameters_without_decay(self):
        return [self.gain]

    def checkpointed_blocks(self):
        return [self.mixer]

    def forward(self, images):
        features = self.gain * self.mixer(self.backbone(images))
        embeddings = self.class_head.weight[1:].expand(len(images), -1, -1)
        each_its_own = torch.eye(self.class_head.out_features, device=images.device)[1:]
        class_logits = each_its_own.expand(len(images), -1, -1)
        return Prediction(class_logits, None, embeddings, features, checksum(embeddings, features))


def mask_logits(prediction):
    logits = torch.einsum("bqd,bdhw->bqhw", prediction.mask_embeddings, prediction.mask_features)
    return F.interpolate(logits.float(), scale_factor=MASK_STRIDE, mode="bilinear")


def merge(prediction, rules, input_size, output_size):
    count = len(fetch_finite(prediction.checksum, prediction.class_logits[0]))
    unpadded = mask_logits(prediction)[..., : input_size[0], : input_size[1]]
    owners = 1 + F.interpolate(unpadded, output_size, mode="bilinear")[0].argmax(0).cpu()
    areas_px = np.bincount(owners.flatten(), minlength=count + 1)[1:]
    boxes_xyxy = bounding_corners(owners.numpy(), count)
    is_thing = np.array([category.is_thing for category in rules.classes])
    found = Detections(
        classes=np.arange(count),
        confidences=np.ones(count),
        boxes_xyxy=boxes_xyxy.astype(float),
        areas_px=areas_px,
        waterlines_xy=boxes_xyxy[:, 2:] - 1,
        is_reported=is_thing & (areas_px > 0),
    )
    return assemble(owners, found, rules.classes)


class PerPixelObjective(Objective):
    LossConfig = Settings

    @staticmethod
    def prepare(config, losses, targets, randoms):
        """Each pixel's query, or -1, and the number of labelled pixels."""
        queries = np.full((len(targets), *targets[0].indices.shape), -1)
        for picture, target in zip(queries, targets, strict=True):
            for kind in (target.stuff, target.things):
                for number, logit in zip(kind.numbers, kind.logits, strict=True):
                    picture[target.indices == number] = logit - 1
        return torch.from_numpy(queries), np.array([np.count_nonzero(queries >= 0)], float)

    def predict(self, images, queries):
        return mask_logits(self.network(images))

    def losses(self, logits, index, queries, totals):
        total = F.cross_entropy(logits, queries.to(logits.device), ignore_index=-1, reduction="sum")
        return {"pixels": total / totals[0]}
