"""The panoptic merge: from overlapping query masks to one label for each pixel."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.special import expit, softmax
from torch import Tensor

from pansr_core.checkpoints.card import ModelCard
from pansr_core.classes import FIRST_OBSTACLE_SEGMENT, VOID_SEGMENT, Category
from pansr_core.errors import ModelError
from pansr_core.kernels.ownership import MASK_STRIDE, Claims, assign_pixels, pixel_of_key
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.model.pansr.network import Prediction
from pansr_core.segmentation import Obstacle, Segmentation
from pansr_core.tables import look_up

_RANK_TEMPERATURE = 0.06
_LEAST_RANK = 0.25
_LEAST_OWNED_SHARE = 0.8
# A thing that lost its pixels is still reported, unless it is faint or doubles one of its class.
_LEAST_HIDDEN_CONFIDENCE, _DOUBLE_IOU = 0.3, 0.5


class MergeRules(NamedTuple):
    classes: tuple[Category, ...]
    stuff_queries: int  # how many leading queries have no box limit
    min_confidence: float = 0.0  # things below it take no part
    nms_iou: float = 0.75

    @classmethod
    def of(cls, card: ModelCard) -> "MergeRules":
        return cls(card.classes, card.network.stuff_queries, card.min_confidence, card.nms_iou)


class _Kept(NamedTuple):
    queries: np.ndarray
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
    """Merges the first picture of a batch. `input_size` excludes the padding."""
    checksum = prediction.checksum.expand(len(prediction.boxes[0]), 1)
    summary = (
        torch.cat([prediction.boxes[0], prediction.class_logits[0], checksum], 1).cpu().numpy()
    )
    if not np.isfinite(summary).all():
        raise ModelError(
            "the network's output is not finite: the weights are damaged or, on a GPU, "
            "overflow half precision (try precision float32)"
        )
    features = prediction.mask_features[0]
    _, grid_height, grid_width = features.shape
    kept = _keep(summary[:, 4:-1], summary[:, :4], rules)
    boxes = summary[kept.queries, :4]

    (height, width), (input_height, input_width) = output_size, input_size
    scale = MASK_STRIDE * np.array(
        [grid_width * width / input_width, grid_height * height / input_height]
    )
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    corners = np.clip(corners * np.tile(scale, 2), 0, [width, height] * 2)
    centres = np.minimum((corners[:, 0] + corners[:, 2]) // 2, width - 1).astype(np.int32)
    is_limited = torch.from_numpy(kept.queries >= rules.stuff_queries)
    windows = mask_windows(torch.from_numpy(boxes), is_limited, grid_height, grid_width).numpy()
    indices = torch.from_numpy(kept.queries).to(features.device, non_blocking=True)
    embeddings = prediction.mask_embeddings[0].index_select(0, indices)
    owners, (mask_areas, owned_areas, areas, lowest) = assign_pixels(
        Claims(
            features,
            embeddings,
            windows,
            kept.ranks,
            kept.is_thing,
            centres,
            input_size,
            output_size,
        )
    )

    has_segment = (areas > 0) & (owned_areas >= _LEAST_OWNED_SHARE * mask_areas)
    class_ids = np.array([category.id for category in rules.classes])[kept.classes]
    numbers = FIRST_OBSTACLE_SEGMENT - 1 + np.cumsum(has_segment & kept.is_thing)
    labels = np.where(has_segment, np.where(kept.is_thing, numbers, class_ids), VOID_SEGMENT)
    panoptic = _paint(owners, np.append(VOID_SEGMENT, labels).astype(np.uint16))

    box_bottoms = centres, np.clip(np.ceil(corners[:, 3]) - 1, 0, None).astype(int)
    waterlines = np.where(has_segment, pixel_of_key(lowest, centres), box_bottoms).T
    is_in_view = (corners[:, 2:] > corners[:, :2]).all(1)
    is_hidden = is_in_view & (kept.confidences >= _LEAST_HIDDEN_CONFIDENCE)
    reported = kept.is_thing & (has_segment | is_hidden)
    if (reported & ~has_segment).any():
        apart = boxes + kept.classes[:, None] * [3, 0, 0, 0]  # so that only like classes overlap
        reported &= has_segment | _survivors(
            apart, kept.confidences + has_segment, reported, _DOUBLE_IOU
        )
    fields = (labels * has_segment, kept.classes, kept.confidences, corners, areas * has_segment)
    obstacles = tuple(
        Obstacle(segment_id, rules.classes[index], confidence, tuple(box), area, tuple(waterline))
        for segment_id, index, confidence, box, area, waterline in zip(
            *(field[reported].tolist() for field in (*fields, waterlines)), strict=True
        )
    )
    return Segmentation(panoptic, obstacles, rules.classes)


def _keep(class_logits: np.ndarray, boxes: np.ndarray, rules: MergeRules) -> _Kept:
    """The queries worth a mask, in their own order."""
    probabilities = expit(class_logits)
    classes, confidences = probabilities.argmax(1) - 1, probabilities.max(1)
    ranks = softmax(probabilities / np.float32(_RANK_TEMPERATURE), axis=1).max(1)
    is_thing = np.array([category.is_thing for category in rules.classes])[classes]
    keep = (ranks > _LEAST_RANK) & (classes >= 0)

    is_candidate = keep & is_thing & (confidences >= rules.min_confidence)
    keep = keep & ~is_thing | _survivors(boxes, ranks, is_candidate, rules.nms_iou)
    return _Kept(
        np.flatnonzero(keep), classes[keep], is_thing[keep], ranks[keep], confidences[keep]
    )


def _survivors(
    boxes: np.ndarray, scores: np.ndarray, candidates: np.ndarray, iou: float
) -> np.ndarray:
    """Which candidates are left by non-maximum suppression."""
    chosen = np.flatnonzero(candidates)
    rectangles = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])[chosen]
    left = cv2.dnn.NMSBoxes(rectangles.tolist(), scores[chosen].tolist(), 0, iou)
    return np.bincount(chosen[np.asarray(left, int)], minlength=len(boxes)) > 0


def _paint(owners: Tensor, labels: np.ndarray) -> np.ndarray:
    if owners.is_cpu:
        return look_up(labels, owners.numpy())
    table = torch.from_numpy(labels.view(np.int16)).to(owners.device, non_blocking=True)
    painted = table.index_select(0, owners.flatten().int()).view_as(owners)
    on_host = torch.empty_like(painted, device="cpu", pin_memory=True)
    return on_host.copy_(painted).numpy().view(np.uint16)
