"""The panoptic merge: from overlapping query masks to one label for each pixel."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.special import expit, softmax

from pansr_core.kernels.ownership import MASK_STRIDE, MaskCandidates, assign_pixels, pixel_of_key
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.model.segments import Detections, assemble, fetch_finite
from pansr_core.structures.segmentation import Segmentation

_RANK_TEMPERATURE = 0.06
_LEAST_RANK = 0.25
_LEAST_OWNED_SHARE = 0.8
_LEAST_HIDDEN_CONFIDENCE = 0.3
_DOUBLE_IOU = 0.5


class _Kept(NamedTuple):
    queries: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray  # indices into the rules' classes
    is_thing: np.ndarray
    ranks: np.ndarray
    confidences: np.ndarray


def merge(
    prediction: Prediction,
    rules: MergeRules,
    input_size: tuple[int, int],
    output_size: tuple[int, int],
) -> Segmentation:
    kept = _keep(prediction, rules)
    features = prediction.mask_features[0]
    _, grid_height, grid_width = features.shape
    # From fractions of the padded input to pixels of the picture, as (x, y, x, y).
    extent = np.tile(output_size[::-1], 2)
    scale = (
        extent * MASK_STRIDE * np.tile((grid_width, grid_height), 2) / np.tile(input_size[::-1], 2)
    )
    middles = kept.boxes[:, :2]
    halves = kept.boxes[:, 2:] / 2
    corners = np.clip(np.hstack([middles - halves, middles + halves]) * scale, 0, extent)
    centres = np.minimum((corners[:, 0] + corners[:, 2]) // 2, extent[0] - 1).astype(np.int32)

    boxes = torch.from_numpy(kept.boxes)
    queries = torch.from_numpy(kept.queries)
    is_limited = queries >= rules.network.stuff_queries
    windows = mask_windows(boxes, is_limited, grid_height, grid_width, rules.network.masks).numpy()
    embeddings = prediction.mask_embeddings[0].index_select(
        0, queries.to(features.device, non_blocking=True)
    )
    candidates = MaskCandidates(
        features, embeddings, windows, kept.ranks, kept.is_thing, centres, input_size, output_size
    )
    owners, (mask_areas, owned_areas, areas, lowest) = assign_pixels(candidates)

    has_segment = (areas > 0) & (owned_areas >= _LEAST_OWNED_SHARE * mask_areas)
    box_bottoms = centres, np.clip(np.ceil(corners[:, 3]) - 1, 0, None).astype(int)
    waterlines = np.where(has_segment, pixel_of_key(lowest, centres), box_bottoms).T
    reported = _reported(kept, has_segment, is_in_view=(corners[:, 2:] > corners[:, :2]).all(1))
    found = Detections(
        kept.classes, kept.confidences, corners, areas * has_segment, waterlines, reported
    )
    return assemble(owners, found, rules.classes)


def _keep(prediction: Prediction, rules: MergeRules) -> _Kept:
    """The queries worth a mask, in their own order, after one transfer to the host."""
    table = fetch_finite(prediction.checksum, prediction.boxes[0], prediction.class_logits[0])
    boxes = table[:, :4]
    probabilities = expit(table[:, 4:])
    classes = probabilities.argmax(1) - 1
    confidences = probabilities.max(1)
    ranks = softmax(probabilities / np.float32(_RANK_TEMPERATURE), axis=1).max(1)
    is_thing = np.array([category.is_thing for category in rules.classes])[classes]
    keep = (ranks > _LEAST_RANK) & (classes >= 0)
    is_candidate = keep & is_thing & (confidences >= rules.min_confidence)
    queries = np.flatnonzero(
        keep & ~is_thing | _survivors(boxes, ranks, is_candidate, rules.nms_iou)
    )
    return _Kept(
        queries, *(field[queries] for field in (boxes, classes, is_thing, ranks, confidences))
    )


def _reported(kept: _Kept, has_segment: np.ndarray, is_in_view: np.ndarray) -> np.ndarray:
    """A thing that lost its pixels is reported too, unless it is faint or doubles another."""
    is_clear = is_in_view & (kept.confidences >= _LEAST_HIDDEN_CONFIDENCE)
    reported = kept.is_thing & (has_segment | is_clear)
    if (reported & ~has_segment).any():
        apart = kept.boxes + kept.classes[:, None] * [3, 0, 0, 0]  # only like classes overlap
        reported &= has_segment | _survivors(
            apart, kept.confidences + has_segment, reported, _DOUBLE_IOU
        )
    return reported


def _survivors(
    boxes: np.ndarray, scores: np.ndarray, candidates: np.ndarray, iou: float
) -> np.ndarray:
    """Which candidates are left by non-maximum suppression."""
    chosen = np.flatnonzero(candidates)
    rectangles = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])[chosen]
    left = cv2.dnn.NMSBoxes(rectangles.tolist(), scores[chosen].tolist(), 0, iou)
    return np.bincount(chosen[np.asarray(left, int)], minlength=len(boxes)) > 0
