"""Reads every label before the first step: counts the classes, and finds what disagrees."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.data.alignment import edge_fit
from pansr_core.data.entry import Entry
from pansr_core.data.panoptic_png import ColourRuns, read_colour_runs
from pansr_core.data.split import Split
from pansr_core.errors import BadImageError, PansrError
from pansr_core.structures.classes import SKY, WATER, id_of
from pansr_core.structures.label_images import runs
from pansr_core.structures.labels import Labels
from pansr_core.support.progress import progress_bar
from pansr_core.training.distributed import DistributedContext

_VOID_COLOURS = {0, 0xFFFFFF}
_PICTURES_TO_FIT = 24  # of a split; comparing labels with a picture means decoding it


class PictureSurvey(NamedTuple):
    pixels: Counter[int]  # by class id, without crowds
    segments: Counter[int]
    all_pixels: int
    is_water_on_top: bool | None = None  # above the sky, where it has both
    edge_fit: float | None = None
    oddity: str = ""  # that training can live with
    problem: str = ""


def survey_split(split: Split, context: DistributedContext) -> list[PictureSurvey]:
    """One for each picture. The processes share the work."""
    numbers = range(context.rank, len(split), context.size)
    with ThreadPoolExecutor(os.cpu_count()) as threads, progress_bar(context.is_leader) as progress:
        surveys = threads.map(lambda number: _survey_picture(split, number), numbers)
        own_share = list(progress.track(surveys, len(numbers), description="checking labels"))
    shares = context.gather(own_share)
    return [shares[number % context.size][number // context.size] for number in range(len(split))]


def _survey_picture(split: Split, number: int) -> PictureSurvey:
    try:
        labels = split.labels(number)
        oddity = _compare_mask_with_list(split.annotations.entries[number], split)
    except PansrError as error:
        return PictureSurvey(Counter(), Counter(), 0, problem=str(error))
    areas, row_sums = _areas_and_row_sums(labels)
    pixels: Counter[int] = Counter()
    segments: Counter[int] = Counter()
    mean_rows: dict[int | None, float] = {}
    for segment, area, row_sum in zip(labels.segments, areas[1:], row_sums[1:], strict=True):
        if area and not segment.is_crowd:
            pixels[segment.category_id] += int(area)
            segments[segment.category_id] += 1
            mean_rows[segment.category_id] = row_sum / area
    survey = PictureSurvey(pixels, segments, labels.indices.size, oddity=oddity)

    water_row = mean_rows.get(id_of(WATER, split.classes))
    sky_row = mean_rows.get(id_of(SKY, split.classes))
    if water_row is not None and sky_row is not None:
        survey = survey._replace(is_water_on_top=bool(water_row < sky_row))
    if number % max(len(split) // _PICTURES_TO_FIT, 1) == 0:
        with suppress(BadImageError):  # training names a damaged picture when it comes to it
            picture = split.entries[number].picture
            fit = edge_fit(picture, split.is_upright(number), labels.indices)
            survey = survey._replace(edge_fit=fit)
    return survey


def _areas_and_row_sums(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Of void and of each segment. A run counts as lying in the row of its middle."""
    flat = labels.indices.ravel()
    starts, lengths = runs(flat[1:] != flat[:-1])
    rows = (starts + lengths / 2) / labels.indices.shape[1]
    count = len(labels.segments) + 1
    areas = np.bincount(flat[starts], lengths, count)
    return areas, np.bincount(flat[starts], lengths * rows, count)


def _compare_mask_with_list(entry: Entry, split: Split) -> str:
    """Returns a harmless difference between a panoptic PNG and its segments; raises for others."""
    if entry.shapes or split.annotations.is_cityscapes:
        return ""
    listed = {segment.id for segment in entry.segments}
    mask = read_colour_runs(entry.mask)
    colours = set(mask.colours.tolist())
    unlisted = sorted(colours - listed - _VOID_COLOURS)
    absent = sorted(listed - colours)
    if len(unlisted) > 1 and _are_fringes(mask, unlisted):
        raise PansrError(
            f"{entry.mask} has {len(unlisted)} colours along its borders that are no segment's: "
            "a mask must not be compressed with loss, or resized with smoothing"
        )
    if (unlisted and absent) or ((unlisted or absent) and not listed & colours):
        raise PansrError(
            f"{entry.mask} does not agree with its annotation: it has the segment ids "
            f"{sorted(colours - {0})[:6]}, but {sorted(listed)[:6]} are listed "
            "(an id is red + 256 x green + 65536 x blue)"
        )
    if unlisted:
        return f"{entry.mask.name} has the unlisted segment {unlisted[0]}, which is void"
    if absent:
        return f"{entry.mask.name} has no pixel of the listed segment {absent[0]}"
    return ""


def _are_fringes(mask: ColourRuns, colours: list[int]) -> bool:
    """Whether these colours are mostly thin lines, and more than a few specks."""
    places = np.arange(1, len(mask.colours) + 1, dtype=np.uint16)
    painted = mask.painted(np.where(np.isin(mask.colours, colours), places, 0))
    is_even = cv2.morphologyEx(painted, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    area_px = np.count_nonzero(painted)
    core_px = np.count_nonzero(painted[is_even])
    return bool(area_px > min(mask.shape) and core_px < area_px / 4)
