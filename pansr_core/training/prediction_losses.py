"""Class, box and mask losses of matched queries. Each is a sum, without weight or divisor."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import sigmoid_focal_loss

from pansr_core.kernels.ownership import MASK_STRIDE, OUTSIDE_LOGIT, limit_to_windows
from pansr_core.training.boxes import overlaps
from pansr_core.training.matching import Guesses, Matches
from pansr_core.training.points import sample_maps, sample_targets, to_device
from pansr_core.training.targets import IGNORED, TargetList

_CANDIDATES_PER_POINT = 3
_UNCERTAIN_SHARE = 0.75


def _matched(values: Tensor, matches: Matches) -> Tensor:
    """[B, L, Q, ...] -> [matches, ...]."""
    places = np.ravel_multi_index(matches[:3], values.shape[:3])
    return values.flatten(0, 2).index_select(0, to_device(places, values.device))


def class_and_box_losses(
    guesses: Guesses, targets: TargetList, matches: Matches, index: Tensor
) -> dict[str, Tensor]:
    device, shape = index.device, guesses.class_logits.shape
    its_target = (matches.images, matches.targets)
    wanted_logits, is_taught = np.full(shape[:3], -1), np.ones(shape[:3], bool)
    wanted_logits[matches[:3]] = targets.logits[its_target]
    is_taught[matches[:3]] = targets.has_class_loss[its_target]
    wanted = to_device(wanted_logits, device)[..., None] == torch.arange(shape[3], device=device)
    weights = to_device(is_taught, device) & guesses.used[:, None]

    losses = {}
    if guesses.boxes is not None:
        # An unmatched query on void or on a crowd may well have found something.
        images = torch.arange(shape[0], device=device)[:, None, None]
        centres = guesses.boxes[..., :2].detach().nan_to_num(0)
        weights &= wanted.any(3) | ~sample_targets(index, images, images, centres)[1]
        boxes = _matched(guesses.boxes, matches)
        wanted_boxes = to_device(targets.boxes[its_target], device)
        losses["box_l1"] = F.l1_loss(boxes, wanted_boxes, reduction="sum")
        losses["box_giou"] = (1 - overlaps(boxes, wanted_boxes)[1]).sum()
    focal = sigmoid_focal_loss(guesses.class_logits, wanted.float())
    return {"class": (focal.sum(3) * weights).sum(), **losses}


def mask_losses(
    guesses: Guesses,
    targets: TargetList,
    matches: Matches,
    features: Tensor,
    index: Tensor,
    point_count: int,
) -> dict[str, Tensor]:
    device = features.device
    logits = _matched_masks(guesses, matches, features)
    images = to_device(matches.images, device)
    numbers = to_device(targets.numbers[matches.images, matches.targets], device)
    with torch.no_grad():
        middle = MASK_STRIDE // 2
        is_ignored = index[:, middle::MASK_STRIDE, middle::MASK_STRIDE] == IGNORED
        points = _uncertain_points(
            logits.masked_fill(is_ignored[images], OUTSIDE_LOGIT), point_count
        )
        wanted, is_ignored = sample_targets(index, images[:, None], numbers[:, None], points)
        wanted *= ~is_ignored
    logits = sample_maps(logits[:, None], points)[:, 0].masked_fill(is_ignored, OUTSIDE_LOGIT)
    entropy = F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / point_count
    masks = logits.sigmoid()
    dice = 1 - (2 * (masks * wanted).sum(1) + 1) / (masks.sum(1) + wanted.sum(1) + 1)
    return {"mask_bce": entropy, "mask_dice": dice.sum()}


def _matched_masks(guesses: Guesses, matches: Matches, features: Tensor) -> Tensor:
    """[matches, H, W], by one product in which each image has as many rows as the fullest."""
    batch, channels, height, width = features.shape
    place = np.arange(len(matches.images)) - np.searchsorted(matches.images, matches.images)
    most = int(place.max(initial=0)) + 1
    rows = to_device(matches.images * most + place, features.device)
    embeddings = features.new_zeros(batch * most, channels)
    embeddings = embeddings.index_copy(0, rows, _matched(guesses.embeddings, matches))
    logits = embeddings.view(batch, most, channels) @ features.flatten(2)
    logits = logits.view(-1, height, width).index_select(0, rows)
    if guesses.windows is None:
        return logits
    return limit_to_windows(logits, _matched(guesses.windows, matches))


def _uncertain_points(logits: Tensor, count: int) -> Tensor:
    """Mostly the least certain of many random points, and some that are just random."""
    uncertain = int(_UNCERTAIN_SHARE * count)
    shape = (len(logits), _CANDIDATES_PER_POINT * count + count - uncertain, 2)
    candidates, fresh = torch.rand(shape, device=logits.device).tensor_split(
        [_CANDIDATES_PER_POINT * count], 1
    )
    certainty = sample_maps(logits[:, None], candidates)[:, 0].abs()
    chosen = certainty.topk(uncertain, largest=False, sorted=False).indices
    return torch.cat([candidates.gather(1, chosen[..., None].expand(-1, -1, 2)), fresh], dim=1)
