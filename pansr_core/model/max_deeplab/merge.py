"""The two-argmax merge: each slot takes its likeliest class, and each pixel its likeliest slot."""

import numpy as np
import torch
from scipy.special import logit, softmax
from torch import Tensor

from pansr_core.kernels.ownership import MASK_STRIDE, MaskCandidates, assign_pixels, pixel_of_key
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.segments import Detections, assemble, fetch_finite
from pansr_core.structures.label_images import bounding_corners
from pansr_core.structures.segmentation import Segmentation

_AREA_OF_LIMITS = 641 * 641
_MARGIN = 2  # cells around a mask that resizing still reads
_LARGEST_GAP = 60  # between two logits; beyond it shares are denormal, which is many times slower
_SCORE_SCALE = 0.1  # so that the sigmoid of the largest score still tells it from the next


def merge(
    prediction: Prediction,
    rules: MergeRules,
    input_size: tuple[int, int],
    output_size: tuple[int, int],
) -> Segmentation:
    """A doubtful slot's pixels become void; they never fall to the next best, such as water."""
    config = rules.network
    probabilities = softmax(fetch_finite(prediction.checksum, prediction.class_logits[0]), axis=1)
    slots, scores, windows = _contenders(prediction, config.least_pixel_confidence)
    centres = (windows[:, 0] + windows[:, 2]) * MASK_STRIDE * output_size[1] // (2 * input_size[1])
    centres = np.minimum(centres, output_size[1] - 1).astype(np.int32)
    # As things of equal rank, they compete by their scores alone, and none wins below zero.
    ranks = np.ones(len(slots), np.float32)
    each = torch.eye(len(slots), device=scores.device)
    candidates = MaskCandidates(
        scores, each, windows, ranks, ranks > 0, centres, input_size, output_size
    )
    owners, (_, _, areas, lowest) = assign_pixels(candidates)
    owners = owners.cpu()

    classes = probabilities[slots].argmax(1) - 1
    confidences = probabilities[slots].max(1)
    is_thing = np.array([category.is_thing for category in rules.classes])[classes]
    least_confidence = np.where(is_thing, rules.min_confidence, config.least_stuff_confidence)
    areas = areas * ((classes >= 0) & (confidences >= least_confidence))
    whole = np.where(is_thing, areas, (classes[:, None] == classes) @ areas)  # stuff is joined
    least_area = np.where(is_thing, config.least_thing_area, config.least_stuff_area)
    areas = areas * (whole >= least_area * np.prod(output_size) / _AREA_OF_LIMITS)
    corners = bounding_corners(owners.numpy(), len(slots)).astype(float)
    waterlines = np.column_stack(pixel_of_key(lowest, centres))
    found = Detections(classes, confidences, corners, areas, waterlines, is_thing & (areas > 0))
    return assemble(owners, found, rules.classes)


def _contenders(prediction: Prediction, least: float) -> tuple[np.ndarray, Tensor, np.ndarray]:
    """The slots that win some cell with probability over `least`, their scores and their windows.

    Resizing these few scores [K, H, W] stands in for resizing all logits before the softmax. A
    cell's scores are its logits less one amount, so the winner stays the same, and it is
    positive where its probability is over `least`.
    """
    features = prediction.mask_features[0].permute(1, 2, 0)
    logits = (features @ prediction.mask_embeddings[0].T).float()
    best, winners = logits.max(2, keepdim=True)
    logits = logits.sub_(best).clamp_min_(-_LARGEST_GAP)
    bar = logits.exp().scatter_(2, winners, 0).sum(2, keepdim=True).log_() + float(logit(least))
    slots = torch.where(bar < 0, winners, winners[0, 0]).flatten().bincount().nonzero()[:, 0]
    scores = (logits[..., slots] - bar) * _SCORE_SCALE
    is_won = (winners == slots) & (bar < 0)
    return slots.cpu().numpy(), scores.permute(2, 0, 1), _windows(is_won.permute(2, 0, 1))


def _windows(is_on: Tensor) -> np.ndarray:
    """[K, (left, top, right, bottom)] around each mask's cells."""
    edges = []
    for axis in (1, 2):
        line = is_on.any(axis).cpu().numpy()
        cells = line.shape[1]
        first = line.argmax(1) - _MARGIN
        end = cells - line[:, ::-1].argmax(1) + _MARGIN
        edges.append(np.clip([first, end], 0, cells))
    (left, right), (top, bottom) = edges
    return np.column_stack([left, top, right, bottom]).astype(np.int32)
