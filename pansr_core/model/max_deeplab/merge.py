"""The two-argmax merge: each slot takes its likeliest class, and each pixel its likeliest slot."""

import numpy as np
import torch
from scipy.special import logit, softmax
from torch import Tensor

from pansr_core.kernels.mask_candidates import MASK_STRIDE, MaskCandidates, pixel_of_key
from pansr_core.kernels.ownership import assign_pixels
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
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
    assert isinstance(config, MaXDeepLabConfig)
    probabilities = softmax(fetch_finite(prediction.checksum, prediction.class_logits[0]), axis=1)
    slots, scores, windows = _contenders(prediction, config.least_pixel_confidence)
    centres = (windows[:, 0] + windows[:, 2]) * MASK_STRIDE * output_size[1] // (2 * input_size[1])
    centres = np.minimum(centres, output_size[1] - 1).astype(np.int32)
    # As things of equal rank, they compete by their scores alone, and none wins below zero.
    candidates = MaskCandidates(
        features=scores,
        embeddings=torch.eye(len(slots), device=scores.device),
        windows=windows,
        ranks=np.ones(len(slots), np.float32),
        is_thing=np.ones(len(slots), bool),
        centre_columns=centres,
        input_size=input_size,
        output_size=output_size,
    )
    owners, counts = assign_pixels(candidates)
    _, _, areas, lowest = counts
    owners = owners.cpu()

    classes = probabilities[slots].argmax(1) - 1
    confidences = probabilities[slots].max(1)
    is_thing = np.array([category.is_thing for category in rules.classes])[classes]
    least_confidence = np.where(is_thing, rules.min_confidence, config.least_stuff_confidence)
    is_confident = (classes >= 0) & (confidences >= least_confidence)
    areas = np.where(is_confident, areas, 0)
    class_areas = np.where(classes[:, None] == classes, areas, 0).sum(1)
    segment_areas = np.where(is_thing, areas, class_areas)  # stuff of one class is joined
    least_area = np.where(is_thing, config.least_thing_area, config.least_stuff_area)
    is_large = segment_areas >= least_area * np.prod(output_size) / _AREA_OF_LIMITS
    areas = np.where(is_large, areas, 0)
    found = Detections(
        classes=classes,
        confidences=confidences,
        boxes_xyxy=bounding_corners(owners.numpy(), len(slots)).astype(float),
        areas_px=areas,
        waterlines_xy=np.column_stack(pixel_of_key(lowest, centres)),
        is_reported=is_thing & (areas > 0),
    )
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
    others = logits.exp().scatter_(2, winners, 0).sum(2, keepdim=True)
    threshold = others.log_() + float(logit(least))
    is_sure = threshold < 0
    # An unsure cell counts for the first cell's winner, so that there is always some slot.
    sure_winners = torch.where(is_sure, winners, winners[0, 0])
    slots = sure_winners.flatten().bincount().nonzero()[:, 0]
    scores = (logits[..., slots] - threshold) * _SCORE_SCALE
    is_won = (winners == slots) & is_sure
    return slots.cpu().numpy(), scores.permute(2, 0, 1), _windows(is_won.permute(2, 0, 1))


def _windows(is_on: Tensor) -> np.ndarray:
    """[K, (left, top, right, bottom)] around the cells of each mask [K, H, W]."""
    left, right = _span(is_on.any(1).cpu().numpy())
    top, bottom = _span(is_on.any(2).cpu().numpy())
    return np.column_stack([left, top, right, bottom]).astype(np.int32)


def _span(is_on: np.ndarray) -> np.ndarray:
    """[K, cells] -> [(first, end), K], with the margin."""
    cells = is_on.shape[1]
    first = is_on.argmax(1) - _MARGIN
    end = cells - is_on[:, ::-1].argmax(1) + _MARGIN
    return np.clip([first, end], 0, cells)
