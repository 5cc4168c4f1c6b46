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
    corners: np.ndarray  # [K, (left, top, right, bottom)] in pixels of the picture
    areas: np.ndarray  # 0 for a query whose pixels become void
    waterlines: np.ndarray  # [K, (column, row)]
    is_reported: np.ndarray  # as an obstacle


def fetch_finite(checksum: Tensor, *columns: Tensor) -> np.ndarray:
    """Each [Q, n], side by side on the host after one transfer."""
    table = torch.cat([*columns, checksum.expand(len(columns[0]), 1)], 1).cpu().numpy()
    if not np.isfinite(table).all():
        raise ModelError(
            "the network's output is not finite: the weights are damaged or, on a GPU, "
            "overflow half precision (try precision float32)"
        )
    return table[:, :-1]


def assemble(owners: Tensor, found: Detections, classes: tuple[Category, ...]) -> Segmentation:
    """`owners` [H, W] is 1 + each pixel's query, or 0."""
    class_ids, is_thing = np.array([(c.id, c.is_thing) for c in classes])[found.classes].T
    has_segment = found.areas > 0
    numbers = FIRST_OBSTACLE_SEGMENT - 1 + np.cumsum(has_segment * is_thing)
    labels = np.where(has_segment, np.where(is_thing, numbers, class_ids), VOID_SEGMENT)
    fields = (field[found.is_reported].tolist() for field in (labels * has_segment, *found[:-1]))
    obstacles = tuple(
        Obstacle(segment_id, classes[index], confidence, tuple(box), area, tuple(waterline))
        for segment_id, index, confidence, box, area, waterline in zip(*fields, strict=True)
    )
    panoptic = _paint(owners, np.append(VOID_SEGMENT, labels).astype(np.uint16))
    return Segmentation(panoptic, obstacles, classes)


def _paint(owners: Tensor, labels: np.ndarray) -> np.ndarray:
    if owners.is_cpu:
        return look_up(labels, owners.numpy())
    table = torch.from_numpy(labels.view(np.int16)).to(owners.device, non_blocking=True)
    painted = table.index_select(0, owners.flatten().int()).view_as(owners)
    on_host = torch.empty_like(painted, device="cpu", pin_memory=True)
    return on_host.copy_(painted).numpy().view(np.uint16)
