"""The first and last steps of every merge: queries to the host, and owners to a Segmentation."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pansr_core.errors import ModelError
from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, VOID_SEGMENT, Category
from pansr_core.structures.label_images import look_up
from pansr_core.structures.segmentation import Obstacle, Segmentation


class Detections(NamedTuple):
    """Of the K queries that competed for pixels."""

    classes: np.ndarray  # indices into the model's classes
    confidences: np.ndarray
    boxes_xyxy: np.ndarray  # [K, (left, top, right, bottom)] in pixels of the picture
    areas_px: np.ndarray  # 0 for a query whose pixels become void
    waterlines_xy: np.ndarray  # [K, (column, row)]
    is_reported: np.ndarray  # as an obstacle


def fetch_finite(checksum: Tensor, *columns: Tensor) -> np.ndarray:
    """Each [Q, n], side by side on the host after one transfer."""
    checksum_column = checksum.expand(len(columns[0]), 1)
    table = torch.cat([*columns, checksum_column], dim=1).cpu().numpy()
    if not np.isfinite(table).all():
        raise ModelError("the network's output is not finite: an overflow, or damaged weights")
    return table[:, :-1]


def assemble(owners: Tensor, found: Detections, classes: tuple[Category, ...]) -> Segmentation:
    """`owners` [H, W] is 1 + each pixel's query, or 0."""
    class_ids = np.array([category.id for category in classes])[found.classes]
    is_thing = np.array([category.is_thing for category in classes])[found.classes]
    has_segment = found.areas_px > 0
    thing_ids = FIRST_OBSTACLE_SEGMENT - 1 + np.cumsum(has_segment & is_thing)
    segment_ids = np.where(is_thing, thing_ids, class_ids)
    labels = np.where(has_segment, segment_ids, VOID_SEGMENT)
    panoptic = _paint(owners, np.append(VOID_SEGMENT, labels).astype(np.uint16))

    reported = found.is_reported
    rows = zip(
        np.where(has_segment, segment_ids, 0)[reported].tolist(),
        [classes[index] for index in found.classes[reported]],
        found.confidences[reported].tolist(),
        map(tuple, found.boxes_xyxy[reported].tolist()),
        found.areas_px[reported].tolist(),
        map(tuple, found.waterlines_xy[reported].tolist()),
        strict=True,
    )
    return Segmentation(panoptic, tuple(map(Obstacle._make, rows)), classes)


def _paint(owners: Tensor, labels: np.ndarray) -> np.ndarray:
    if owners.is_cpu:
        return look_up(labels, owners.numpy())
    table = torch.from_numpy(labels.view(np.int16)).to(owners.device, non_blocking=True)
    painted = table.index_select(0, owners.flatten().int()).view_as(owners)
    on_host = torch.empty_like(painted, device="cpu", pin_memory=True)
    return on_host.copy_(painted).numpy().view(np.uint16)
