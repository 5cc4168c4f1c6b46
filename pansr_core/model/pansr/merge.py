"""The panoptic merge: from overlapping query masks to one label for each pixel."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.special import expit, softmax

from pansr_core.kernels.mask_candidates import MASK_STRIDE, MaskCandidates, pixel_of_key
from pansr_core.kernels.ownership import assign_pixels
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.pansr.config import PanSRConfig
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
    boxes: np.ndarray  # [K, (cx, cy, w, h)] as fractions of the padded input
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
    """Sizes are (height, width) in pixels; `input_size` excludes the padding."""
    config = rules.network
    assert isinstance(config, PanSRConfig)
    kept = _keep(prediction, rules)
    features = prediction.mask_features[0]
    _, grid_height, grid_width = features.shape
    boxes_xyxy = _in_pixels(kept.boxes, (grid_height, grid_width), input_size, output_size)
    left, top, right, bottom = boxes_xyxy.T
    centres = np.minimum((left + right) // 2, output_size[1] - 1).astype(np.int32)

    queries = torch.from_numpy(kept.queries)
    is_limited = queries >= config.stuff_queries
    boxes = torch.from_numpy(kept.boxes)
    windows = mask_windows(boxes, is_limited, grid_height, grid_width, config.masks).numpy()
    queries = queries.to(features.device, non_blocking=True)
    embeddings = prediction.mask_embeddings[0].index_select(0, queries)
    candidates = MaskCandidates(
        features, embeddings, windows, kept.ranks, kept.is_thing, centres, input_size, output_size
    )
    owners, counts = assign_pixels(candidates)
    mask_areas, owned_areas, areas, lowest = counts

    has_segment = (areas > 0) & (owned_areas >= _LEAST_OWNED_SHARE * mask_areas)
    bottom_rows = np.maximum(np.ceil(bottom) - 1, 0).astype(int)
    waterlines_xy = np.where(has_segment, pixel_of_key(lowest, centres), (centres, bottom_rows)).T
    is_in_view = (right > left) & (bottom > top)
    found = Detections(
        classes=kept.classes,
        confidences=kept.confidences,
        boxes_xyxy=boxes_xyxy,
        areas_px=np.where(has_segment, areas, 0),
        waterlines_xy=waterlines_xy,
        is_reported=_reported(kept, has_segment, is_in_view),
    )
    return assemble(owners, found, rules.classes)


def _in_pixels(
    boxes: np.ndarray,
    grid_size: tuple[int, int],
    input_size: tuple[int, int],
    output_size: tuple[int, int],
) -> np.ndarray:
    """The kept boxes as [K, (left, top, right, bottom)] within the picture."""

    def xyxy(size: tuple[int, int]) -> np.ndarray:
        height, width = size
        return np.array([width, height, width, height])

    scale = xyxy(output_size) * MASK_STRIDE * xyxy(grid_size) / xyxy(input_size)
    middles = boxes[:, :2]
    halves = boxes[:, 2:] / 2
    fractions = np.hstack([middles - halves, middles + halves])
    return np.clip(fractions * scale, 0, xyxy(output_size))


def _keep(prediction: Prediction, rules: MergeRules) -> _Kept:
    """The queries worth a mask, in their own order, after one transfer to the host."""
    assert prediction.boxes is not None
    table = fetch_finite(prediction.checksum, prediction.boxes[0], prediction.class_logits[0])
    boxes = table[:, :4]
    probabilities = expit(table[:, 4:])
    classes = probabilities.argmax(1) - 1
    confidences = probabilities.max(1)
    ranks = softmax(probabilities / np.float32(_RANK_TEMPERATURE), axis=1).max(1)
    is_thing = np.array([category.is_thing for category in rules.classes])[classes]

    has_class = (ranks > _LEAST_RANK) & (classes >= 0)
    is_kept_stuff = has_class & ~is_thing
    is_candidate = has_class & is_thing & (confidences >= rules.min_confidence)
    is_kept_thing = _survives_nms(boxes, ranks, is_candidate, rules.nms_iou)
    kept = np.flatnonzero(is_kept_stuff | is_kept_thing)
    return _Kept(kept, boxes[kept], classes[kept], is_thing[kept], ranks[kept], confidences[kept])


def _reported(kept: _Kept, has_segment: np.ndarray, is_in_view: np.ndarray) -> np.ndarray:
    """A thing that lost its pixels is reported too, unless it is faint or doubles another."""
    is_clear = is_in_view & (kept.confidences >= _LEAST_HIDDEN_CONFIDENCE)
    is_reported = kept.is_thing & (has_segment | is_clear)
    if (is_reported & ~has_segment).any():
        apart = kept.boxes + kept.classes[:, None] * [3, 0, 0, 0]  # only like classes overlap
        priorities = np.where(has_segment, kept.confidences + 1, kept.confidences)
        is_reported &= has_segment | _survives_nms(apart, priorities, is_reported, _DOUBLE_IOU)
    return is_reported


def _survives_nms(
    boxes: np.ndarray, scores: np.ndarray, is_candidate: np.ndarray, iou: float
) -> np.ndarray:
    """Which candidates are left by non-maximum suppression."""
    candidates = np.flatnonzero(is_candidate)
    boxes_xywh = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])[candidates]
    survivors = cv2.dnn.NMSBoxes(boxes_xywh.tolist(), scores[candidates].tolist(), 0, iou)
    survives = np.zeros(len(boxes), bool)
    survives[candidates[np.asarray(survivors, int)]] = True
    return survives
