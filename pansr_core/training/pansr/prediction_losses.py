"""Class, box and mask losses of matched queries. Each is a sum, without weight or divisor."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import sigmoid_focal_loss

from pansr_core.kernels.ownership import OUTSIDE_LOGIT, limit_to_windows
from pansr_core.training.objective import to_device
from pansr_core.training.pansr.boxes import overlaps
from pansr_core.training.pansr.matching import Matches, Predictions
from pansr_core.training.pansr.points import Points, sample_maps, sample_targets
from pansr_core.training.targets import TargetList


def _matched(values: Tensor, matches: Matches) -> Tensor:
    """[B, L, Q, ...] -> [matches, ...]."""
    places = np.ravel_multi_index(matches[:3], values.shape[:3])
    return values.flatten(0, 2).index_select(0, to_device(places, values.device))


def class_and_box_losses(
    predictions: Predictions,
    targets: TargetList,
    matches: Matches,
    index: Tensor,
    unknown_classes: np.ndarray | None = None,
    complete_classes: np.ndarray | None = None,
) -> dict[str, Tensor]:
    """No unmatched query is taught that `unknown_classes` [B, 1 + classes] are absent.

    Every unmatched one, even on void, is taught that it is none of the `complete_classes`.
    """
    device = index.device
    shape = predictions.class_logits.shape
    matched_targets = (matches.images, matches.targets)
    wanted_logits = np.full(shape[:3], -1)
    is_taught = np.ones(shape[:3], bool)
    wanted_logits[matches[:3]] = targets.logits[matched_targets]
    is_taught[matches[:3]] = targets.has_class_loss[matched_targets]
    wanted = to_device(wanted_logits, device)[..., None] == torch.arange(shape[3], device=device)
    has_loss = to_device(is_taught, device) & predictions.used[:, None]

    losses = {}
    if predictions.boxes is not None:
        # An unmatched query on void or on a crowd may well have found something.
        images = torch.arange(shape[0], device=device)[:, None, None]
        centres = predictions.boxes[..., :2].detach().nan_to_num(0)
        _, is_on_void = sample_targets(index, images, images, centres)
        has_loss &= wanted.any(3) | ~is_on_void
        boxes = _matched(predictions.boxes, matches)
        wanted_boxes = to_device(targets.boxes[matched_targets], device)
        losses["box_l1"] = F.l1_loss(boxes, wanted_boxes, reduction="sum")
        _, giou = overlaps(boxes, wanted_boxes)
        losses["box_giou"] = (1 - giou).sum()
    focal = sigmoid_focal_loss(predictions.class_logits, wanted.float())
    if unknown_classes is not None:
        is_unknown = unknown_classes[:, None, None] & (wanted_logits < 0)[..., None]
        focal = focal.masked_fill(to_device(is_unknown, device), 0)
    is_counted = has_loss[..., None]
    if complete_classes is not None:
        is_absent = complete_classes[:, None, None] & (wanted_logits < 0)[..., None]
        is_used = predictions.used[:, None, :, None]
        is_counted = is_counted | (to_device(is_absent, device) & is_used)
    return {"class": torch.where(is_counted, focal, 0).sum(), **losses}


def mask_losses(
    predictions: Predictions,
    targets: TargetList,
    matches: Matches,
    features: Tensor,
    index: Tensor,
    points: Points,
) -> dict[str, Tensor]:
    """Each mask is compared at its least certain candidate points and at the fresh ones."""
    device = features.device
    count = points.for_matching.shape[1]
    candidates = points.candidates.shape[1]
    every_point = torch.cat([points.candidates, points.fresh], dim=1)
    images = to_device(matches.images, device)
    numbers = to_device(targets.numbers, device)[..., None]
    pictures = torch.arange(len(index), device=device)[:, None, None]
    wanted, is_ignored = sample_targets(index, pictures, numbers, every_point[:, None])
    logits = _sampled_masks(predictions, matches, features, every_point)
    logits = logits.masked_fill(is_ignored[images, 0], OUTSIDE_LOGIT)
    with torch.no_grad():
        certainty = logits.abs()
        certainty[:, candidates:] = -1
        chosen = certainty.topk(count, largest=False, sorted=False).indices
        rows = to_device(matches.images * wanted.shape[1] + matches.targets, device)
        wanted = wanted.masked_fill(is_ignored, 0).take(rows[:, None] * wanted.shape[2] + chosen)
    logits = logits.gather(1, chosen)
    entropy = F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / count
    masks = logits.sigmoid()
    dice = 1 - (2 * (masks * wanted).sum(1) + 1) / (masks.sum(1) + wanted.sum(1) + 1)
    return {"mask_bce": entropy, "mask_dice": dice.sum()}


def _sampled_masks(
    predictions: Predictions, matches: Matches, features: Tensor, points: Tensor
) -> Tensor:
    """[matches, P], by one product in which each image has as many rows as the fullest."""
    place = np.arange(len(matches.images)) - np.searchsorted(matches.images, matches.images)
    batch = len(features)
    most = int(place.max(initial=0)) + 1
    rows = to_device(matches.images * most + place, features.device)

    def by_image(values: Tensor) -> Tensor:
        padded = values.new_zeros(batch * most, values.shape[-1])
        return padded.index_copy(0, rows, _matched(values, matches)).view(batch, most, -1)

    logits = by_image(predictions.embeddings) @ features.flatten(2)
    logits = logits.unflatten(2, features.shape[2:])
    if predictions.windows is not None:
        logits = limit_to_windows(logits, by_image(predictions.windows))
    return sample_maps(logits, points).flatten(0, 1).index_select(0, rows)
