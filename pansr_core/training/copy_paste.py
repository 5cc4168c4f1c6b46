"""Copy-paste: obstacles cut from some pictures are put on the water of others."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.structures.labels import LabelledFrame, Labels
from pansr_core.training.augmentation import random_colour, transform
from pansr_core.training.data_config import CopyPaste

_MOST_ROLL_DEG = 15


def cut_objects(frame: LabelledFrame, things: set[int], least_area: int) -> list[LabelledFrame]:
    """Each single thing that is large enough and touches no border, with a pixel of margin."""
    rgb, labels = frame
    objects = []
    for number, window in labels.windows_of(things).items():
        segment = labels.segments[number - 1]
        sides = zip(window, labels.indices.shape, strict=True)
        if not segment.is_crowd and all(
            side.start > 0 and side.stop < size for side, size in sides
        ):
            rows, columns = (slice(side.start - 1, side.stop + 1) for side in window)
            mask = (labels.indices[rows, columns] == number).astype(np.uint8)
            if np.count_nonzero(mask) >= least_area:
                objects.append(LabelledFrame(rgb[rows, columns].copy(), Labels(mask, (segment,))))
    return objects


def paste_objects(
    frame: LabelledFrame,
    pool: list[LabelledFrame],
    water_id: int | None,
    rules: CopyPaste,
    colour: float,
    random: Generator,
) -> LabelledFrame:
    """Draws into `frame`. The pasted objects are the last of the result's segments."""
    rgb, (index, segments) = frame
    water = [n for n, segment in enumerate(segments, 1) if segment.category_id == water_id]
    count = random.integers(*rules.counts[random.integers(len(rules.counts))], endpoint=True)
    for _ in range(count if pool and water else 0):
        centre = _place(index == water[0], random.random() < rules.shoreline_share, random)
        if centre is None:
            break
        source = pool[random.integers(len(pool))]
        if colour:
            source = source._replace(rgb=random_colour(source.rgb, colour / 2, random))
        band = random.integers(len(rules.diagonals) - 1)
        own_diagonal = np.hypot(*source.rgb.shape[:2])
        diagonal = random.uniform(rules.diagonals[band], rules.diagonals[band + 1])
        scale = min(diagonal / own_diagonal, rules.most_enlargement)

        reach = int(own_diagonal * scale / 2) + 2
        left, top = start = np.maximum(centre - reach, 0)
        right, bottom = end = np.minimum(centre + reach, index.shape[::-1])
        flip = random.random() < 0.5
        roll_deg = random.uniform(-_MOST_ROLL_DEG, _MOST_ROLL_DEG)
        pixels, (mask, _) = transform(
            source, scale, flip, roll_deg, centre - start + 0.5, end - start
        )
        # A soft rim, kept inside the mask, so that a hard edge does not give pasted objects away.
        alpha = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.7) * mask
        canvas = rgb[top:bottom, left:right]
        canvas[:] = cv2.blendLinear(pixels, canvas, alpha, 1 - alpha)
        segments += source.labels.segments
        index[top:bottom, left:right][mask > 0] = len(segments)
    return LabelledFrame(rgb, Labels(index, segments))


def _place(is_water: np.ndarray, at_shoreline: bool, random: Generator) -> np.ndarray | None:
    """A random water pixel (x, y), or the highest one of its column."""
    per_column = cv2.reduce(is_water.view(np.uint8), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
    if not per_column.any():
        return None
    column = random.choice(len(per_column), p=per_column / per_column.sum())
    rows = np.flatnonzero(is_water[:, column])
    return np.array([column, rows[0] if at_shoreline else random.choice(rows)])
