"""What one picture should make the network say."""

from typing import NamedTuple

import numpy as np

from pansr_core.structures.classes import Category
from pansr_core.structures.label_images import look_up
from pansr_core.structures.labels import Labels

IGNORED = -1  # in a target index: void or crowd, which teaches nothing
NO_TARGET = -2  # the number of a padding target


class TargetList(NamedTuple):
    """The stuff or the things of a picture [T], or of a batch [B, T] with padding."""

    numbers: np.ndarray  # its value in the target index
    logits: np.ndarray  # the index of its class's logit
    boxes: np.ndarray  # (cx, cy, w, h) as fractions, float32
    has_class_loss: np.ndarray

    def select(self, is_chosen: np.ndarray) -> "TargetList":
        return TargetList._make(field[is_chosen] for field in self)


class Targets(NamedTuple):
    indices: np.ndarray  # [H, W] int16
    stuff: TargetList
    things: TargetList


def make_targets(labels: Labels, classes: tuple[Category, ...], classified: int) -> Targets:
    """Only the first `classified` segments get a class loss."""
    logit_of = {category.id: logit for logit, category in enumerate(classes, 1)}
    height, width = labels.indices.shape
    rows = []
    for number, (segment, window) in enumerate(
        zip(labels.segments, labels.windows(), strict=True), 1
    ):
        if window is not None and not segment.is_crowd:
            down, across = window
            edges = (across.start, down.start, across.stop, down.stop)
            rows.append((number, logit_of[segment.category_id], *edges))
    table = np.array(rows, np.int64).reshape(-1, 6)
    numbers = table[:, 0]
    logits = table[:, 1]
    start = table[:, 2:4]
    end = table[:, 4:]
    boxes_px = np.hstack([(start + end) / 2, end - start])
    boxes = (boxes_px / (width, height, width, height)).astype(np.float32)
    is_thing = np.array([False, *(category.is_thing for category in classes)])[logits]

    lookup = np.full(len(labels.segments) + 1, IGNORED, np.int16)
    lookup[numbers] = numbers
    targets = TargetList(numbers, logits, boxes, numbers <= classified)
    stuff = targets.select(~is_thing)
    things = targets.select(is_thing)
    return Targets(look_up(lookup, labels.indices), stuff, things)


def pad_targets(lists: list[TargetList]) -> TargetList:
    """At least one column, so that a batch without targets needs no special case."""
    longest = max(len(targets.numbers) for targets in lists)
    shape = (len(lists), max(longest, 1))
    padded = TargetList(
        np.full(shape, NO_TARGET),
        np.zeros(shape, np.int64),
        np.full((*shape, 4), 0.5, np.float32),
        np.zeros(shape, bool),
    )
    for image, targets in enumerate(lists):
        for field, values in zip(padded, targets, strict=True):
            field[image, : len(values)] = values
    return padded


def pixel_boxes(targets: Targets) -> np.ndarray:
    """The things' [T, (left, top, right, bottom)] in pixels, the ends exclusive."""
    height, width = targets.indices.shape
    boxes = targets.things.boxes * (width, height, width, height)
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    return corners.round().astype(int)
