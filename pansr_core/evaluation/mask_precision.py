"""Mask AP by pycocotools, from the things of panoptic labels."""

import contextlib
import io
from typing import Any, NamedTuple

import numpy as np

from pansr_core.errors import require
from pansr_core.structures.label_images import runs
from pansr_core.structures.labels import Labels

Annotation = dict[str, Any]  # as COCO has it


class FrameMasks(NamedTuple):
    truth: list[Annotation]
    predicted: list[Annotation]


def coco_tools(module: str) -> Any:
    return require(f"pycocotools.{module}", "mask AP")


def thing_masks(labels: Labels, things: set[int]) -> list[Annotation]:
    """Transposed, as COCO counts down the columns; overlaps stay the same."""
    flat = labels.indices.ravel()
    size = labels.indices.shape[::-1]
    starts, lengths = runs(flat[1:] != flat[:-1])
    annotations = []
    for number, segment in enumerate(labels.segments, 1):
        is_its_run = flat[starts] == number
        if segment.category_id not in things or not is_its_run.any():
            continue
        its_starts = starts[is_its_run]
        its_lengths = lengths[is_its_run]
        edges = np.column_stack([its_starts, its_starts + its_lengths]).ravel()
        counts = np.diff(edges, prepend=0, append=len(flat)).tolist()
        mask = coco_tools("mask").frPyObjects({"counts": counts, "size": size}, *size)
        annotations.append(
            {
                "segmentation": mask,
                "area": int(its_lengths.sum()),
                "category_id": segment.category_id,
                "iscrowd": int(segment.is_crowd),
                "score": segment.confidence,
            }
        )
    return annotations


def average_precision(frames: list[FrameMasks], things: set[int]) -> dict[str, float | None]:
    """From 0 to 100: over IoUs from 0.5 to 0.95, and at 0.5. None without a true thing."""
    with contextlib.redirect_stdout(io.StringIO()):  # it prints its progress
        truth = _data_set([frame.truth for frame in frames], things)
        predicted = _data_set([frame.predicted for frame in frames], things)
        evaluation = coco_tools("cocoeval").COCOeval(truth, predicted, "segm")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    figures = zip(("AP", "AP50"), evaluation.stats.tolist(), strict=False)
    return {name: 100 * value if value >= 0 else None for name, value in figures}


def _data_set(frames: list[list[Annotation]], things: set[int]) -> Any:
    placed = [(image, mask) for image, masks in enumerate(frames) for mask in masks]
    data = coco_tools("coco").COCO()
    data.dataset = {
        "images": [{"id": image, "height": 0, "width": 0} for image in range(len(frames))],
        "categories": [{"id": id} for id in sorted(things)],
        "annotations": [
            mask | {"id": id, "image_id": image} for id, (image, mask) in enumerate(placed, 1)
        ],
    }
    data.createIndex()
    return data
