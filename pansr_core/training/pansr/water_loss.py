"""A loss on the whole water mask, in which an obstacle called water costs more than the reverse."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.ownership import MASK_STRIDE
from pansr_core.structures.labels import Labels
from pansr_core.training.pansr.matching import Predictions

# A segment counts as if it covered at least this share of the picture, or a buoy would be too
# small to matter.
_LEAST_SHARE = 0.004
_MOST_BOOST = 6


class WaterTargets(NamedTuple):
    logit: int  # the index of water's class logit
    costs: Tensor  # [B, 2, H/4, W/4], from `water_costs`


def water_costs(labels: Labels, water_id: int, false_water_cost: float) -> np.ndarray:
    """[2, H/4, W/4] float32: what it costs to call each cell not water, and to call it water.

    Void costs nothing either way. A crowd is not water, whatever else it may be.
    """
    height, width = labels.indices.shape
    areas_px = np.bincount(labels.indices.ravel(), minlength=len(labels.segments) + 1)
    boosts = np.clip(_LEAST_SHARE * height * width / np.maximum(areas_px, 1), 1, _MOST_BOOST)
    by_segment = np.zeros((2, len(areas_px)), np.float32)
    for number, segment in enumerate(labels.segments, 1):
        if segment.category_id == water_id:
            by_segment[0, number] = 1
        else:
            by_segment[1, number] = false_water_cost * boosts[number]
    grid = (width // MASK_STRIDE, height // MASK_STRIDE)
    per_pixel = by_segment.take(labels.indices, axis=1)
    return np.stack([cv2.resize(costs, grid, interpolation=cv2.INTER_AREA) for costs in per_pixel])


def water_loss(stuff: Predictions, features: Tensor, wanted: WaterTargets) -> Tensor:
    """Summed over pictures and layers; `features` is [B, D, H/4, W/4].

    It judges the query that is surest of water. That needs no match, so it also teaches an empty
    mask in a picture without water.
    """
    surest = stuff.class_logits[..., wanted.logit].argmax(2)
    embeddings = torch.take_along_dim(stuff.embeddings, surest[..., None, None], dim=2)[:, :, 0]
    logits = embeddings @ features.flatten(2)
    costs = wanted.costs.to(features.device, non_blocking=True).flatten(2)
    missed_water = costs[:, :1] * F.softplus(-logits)
    false_water = costs[:, 1:] * F.softplus(logits)
    return (missed_water + false_water).mean(2).sum()
