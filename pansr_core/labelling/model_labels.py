"""Labels a picture with what a model says in three views of it. Where they differ, it is void."""

import copy
import math
from typing import NamedTuple

import numpy as np

from pansr_core.inference.predictor import Predictor
from pansr_core.structures.classes import WATER, Category, id_of
from pansr_core.structures.label_images import look_up
from pansr_core.structures.labels import Labels, Window, labels_of
from pansr_core.structures.segmentation import Segmentation

# An obstacle between these confidences is neither taught, nor is the water taught in its place.
_FAINT_CONFIDENCE = 0.2
_SURE_CONFIDENCE = 0.5
_LEAST_CONFIRMED_SHARE = 0.5  # of an obstacle's pixels, that each other view calls an obstacle
_ZOOM = 1.5
_LARGEST_SHORT_SIDE_TO_ZOOM = 720  # a model with a larger one gets a smaller view instead
_DOUBT_PER_OBSTACLE = 0.01  # as much as this share of the picture being void


class ModelLabels(NamedTuple):
    labels: Labels
    doubt: float  # the share of void, and a little more for each unsure obstacle


def label_picture(predictor: Predictor, rgb: np.ndarray) -> ModelLabels:
    """`rgb` is [H, W, 3] uint8."""
    zoomed = copy.copy(predictor)
    is_large = predictor.short_side > _LARGEST_SHORT_SIDE_TO_ZOOM
    zoomed.short_side = round(predictor.short_side * (1 / _ZOOM if is_large else _ZOOM))
    plain = predictor(rgb, min_confidence=_FAINT_CONFIDENCE)
    mirrored = _mirrored(predictor(rgb[:, ::-1], min_confidence=_FAINT_CONFIDENCE))
    rescaled = zoomed(rgb, min_confidence=_FAINT_CONFIDENCE)
    return agreed_labels(
        [plain, mirrored, rescaled], max(_SURE_CONFIDENCE, predictor.min_confidence)
    )


def agreed_labels(views: list[Segmentation], least_confidence: float) -> ModelLabels:
    """The first view's labels, without what the others dispute."""
    first, *others = views
    labels = labels_of(first)
    indices = labels.indices.copy()
    thing_ids = {category.id for category in first.classes if category.is_thing}
    is_thing_class = np.isin(np.arange(256), list(thing_ids)).astype(np.uint8)
    is_stuff = look_up(is_thing_class, first.semantic) == 0
    for view in others:
        indices[is_stuff & (view.semantic != first.semantic)] = 0

    sure_count = 0
    for number, window in labels.windows_of(thing_ids).items():
        mask = labels.indices[window] == number
        confirmed = [is_thing_class[view.semantic[window][mask]].mean() for view in others]
        is_sure = labels.segments[number - 1].confidence >= least_confidence
        if is_sure and min(confirmed) >= _LEAST_CONFIRMED_SHARE:
            sure_count += 1
        else:
            indices[window][mask] = 0

    # The mask of a faint obstacle misses parts of it, or all.
    agreed = Labels(indices, labels.segments)
    for view in views:
        for obstacle in view.obstacles:
            if obstacle.confidence < least_confidence or not obstacle.area_px:
                void_water(agreed, box_window(obstacle.box_xyxy), first.classes)
    unsure_count = max(len(view.obstacles) for view in views) - sure_count
    doubt = float(np.mean(indices == 0)) + _DOUBT_PER_OBSTACLE * unsure_count
    return ModelLabels(agreed, doubt)


def void_water(labels: Labels, window: Window, classes: tuple[Category, ...]) -> None:
    """In place."""
    water_id = id_of(WATER, classes)
    part = labels.indices[window]
    for number, segment in enumerate(labels.segments, 1):
        if segment.category_id == water_id:
            part[part == number] = 0


def box_window(box_xyxy: tuple[float, ...]) -> Window:
    """Every pixel that the box touches."""
    left, top, right, bottom = (max(edge, 0) for edge in box_xyxy)
    return slice(math.floor(top), math.ceil(bottom)), slice(math.floor(left), math.ceil(right))


def _mirrored(segmentation: Segmentation) -> Segmentation:
    width = segmentation.panoptic.shape[1]
    obstacles = []
    for obstacle in segmentation.obstacles:
        left, top, right, bottom = obstacle.box_xyxy
        obstacles.append(obstacle._replace(box_xyxy=(width - right, top, width - left, bottom)))
    panoptic = np.ascontiguousarray(segmentation.panoptic[:, ::-1])
    return Segmentation(panoptic, tuple(obstacles), segmentation.classes)
