"""Copy-paste: obstacles cut from some pictures are put on the water of others."""

import cv2
import numpy as np
from numpy.random import Generator

from pansr_core.structures.labels import LabelledFrame, Labels, Window
from pansr_core.training.augmentation import happens, random_colour, transform
from pansr_core.training.data_config import CopyPaste
from pansr_core.training.synthesis.buoys import draw_buoy, repaint
from pansr_core.training.synthesis.painting import blend, lowest_rows
from pansr_core.training.synthesis.reflections import reflect

_MOST_ROLL_DEG = 15
_RIPPLE_PX = 4  # how far a reflection sways sideways


def cut_objects(frame: LabelledFrame, things: set[int], least_area: int) -> list[LabelledFrame]:
    """Each single thing that is large enough and touches no border, with a pixel of margin."""
    rgb, labels = frame
    height, width = labels.indices.shape
    objects = []
    for number, window in labels.windows_of(things).items():
        segment = labels.segments[number - 1]
        rows, columns = window
        is_whole = (
            min(rows.start, columns.start) > 0 and rows.stop < height and columns.stop < width
        )
        if segment.is_crowd or not is_whole:
            continue
        with_margin = np.s_[rows.start - 1 : rows.stop + 1, columns.start - 1 : columns.stop + 1]
        mask = (labels.indices[with_margin] == number).astype(np.uint8)
        if np.count_nonzero(mask) >= least_area:
            objects.append(LabelledFrame(rgb[with_margin].copy(), Labels(mask, (segment,))))
    return objects


def paste_objects(
    frame: LabelledFrame,
    pool: list[LabelledFrame],
    water_id: int | None,
    config: CopyPaste,
    colour: float,
    random: Generator,
    buoy_id: int | None = None,
) -> LabelledFrame:
    """Draws into `frame`. The pasted objects are the last of the result's segments.

    `colour` is the strength of colour changes. Drawn buoys need their class, `buoy_id`.
    """
    rgb = frame.rgb
    indices = frame.labels.indices
    segments = frame.labels.segments
    water_numbers = [n for n, segment in enumerate(segments, 1) if segment.category_id == water_id]
    least, most = config.counts[random.integers(len(config.counts))]
    count = random.integers(least, most, endpoint=True)
    if not config.buoy_share:
        buoy_id = None
    if not water_numbers or (not pool and buoy_id is None):
        return frame
    for _ in range(count):
        at_shoreline = random.random() < config.shoreline_share
        centre = _place(indices == water_numbers[0], at_shoreline, random)
        if centre is None:
            break
        source = _choose(pool, buoy_id, config, random)
        if colour:
            source = source._replace(rgb=random_colour(source.rgb, colour / 2, random))
        band = random.integers(len(config.diagonals) - 1)
        own_diagonal = np.hypot(*source.rgb.shape[:2])
        diagonal = random.uniform(config.diagonals[band], config.diagonals[band + 1])
        scale = min(diagonal / own_diagonal, config.most_enlargement)
        places = [(centre, scale)]
        is_buoy = source.labels.segments[0].category_id == buoy_id
        if is_buoy and happens(config.line_share, random):
            places = _line(centre, scale, own_diagonal, indices == water_numbers[0], random)
        for centre, scale in places:
            segments += source.labels.segments
            window = _paste(source, rgb, indices, len(segments), centre, scale, random)
            if happens(config.reflection_share, random):
                _add_reflection(rgb, indices, window, len(segments), water_numbers[0], random)
    return LabelledFrame(rgb, Labels(indices, segments))


def _paste(
    source: LabelledFrame,
    rgb: np.ndarray,
    indices: np.ndarray,
    number: int,
    centre: np.ndarray,
    scale: float,
    random: Generator,
) -> Window:
    """Draws `source` round `centre` (x, y) as segment `number`, and returns where it may lie."""
    reach = int(np.hypot(*source.rgb.shape[:2]) * scale / 2) + 2
    start = np.maximum(centre - reach, 0)
    end = np.minimum(centre + reach, indices.shape[::-1])
    window = np.s_[start[1] : end[1], start[0] : end[0]]
    flip = random.random() < 0.5
    roll_deg = random.uniform(-_MOST_ROLL_DEG, _MOST_ROLL_DEG)
    moved = transform(source, scale, flip, roll_deg, centre - start + 0.5, end - start)
    mask = moved.labels.indices
    # A soft rim, kept inside the mask, so that a hard edge does not give pasted objects away.
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.7) * mask
    rgb[window] = blend(rgb[window], moved.rgb, alpha)
    indices[window][mask > 0] = number
    return window


def _choose(
    pool: list[LabelledFrame], buoy_id: int | None, config: CopyPaste, random: Generator
) -> LabelledFrame:
    if buoy_id is not None and (not pool or happens(config.buoy_share, random)):
        pool = [thing for thing in pool if thing.labels.segments[0].category_id == buoy_id]
        if not pool or random.random() < 0.5:
            return draw_buoy(buoy_id, random)
    source = pool[random.integers(len(pool))]
    if happens(config.repaint_share, random):
        return source._replace(rgb=repaint(source.rgb, source.labels.indices, random))
    return source


def _line(
    centre: np.ndarray, scale: float, diagonal_px: float, is_water: np.ndarray, random: Generator
) -> list[tuple[np.ndarray, float]]:
    """Centres (x, y) and scales of a line of buoys that comes nearer, as far as there is water."""
    across = random.choice([-1, 1]) * random.uniform(0.55, 1.8)
    down = random.uniform(0, 0.35)
    places = [(centre, scale)]
    for _ in range(random.integers(2, 7)):
        step = np.array([across, down]) * diagonal_px * scale * random.uniform(0.85, 1.25)
        centre = centre + step.round().astype(int)
        scale *= 1 + 0.6 * down
        column, row = centre
        if not (0 <= column < is_water.shape[1] and row < len(is_water) and is_water[row, column]):
            break
        places.append((centre, scale))
    return places


def _add_reflection(
    rgb: np.ndarray,
    indices: np.ndarray,
    window: Window,
    number: int,
    water_number: int,
    random: Generator,
) -> None:
    """Draws that of segment `number`, which lies in `window`, into `rgb`."""
    rows, columns = window
    rows = slice(rows.start, 2 * rows.stop - rows.start)
    columns = slice(max(columns.start - _RIPPLE_PX, 0), columns.stop + _RIPPLE_PX)
    is_object = indices[rows, columns] == number
    is_water = indices[rows, columns] == water_number
    object_rows = np.flatnonzero(is_object.any(1))
    if len(object_rows):
        # What overhangs, such as a ball's sides, is mirrored about the foot and not about itself.
        highest_waterline = object_rows[-1] - len(object_rows) // 8
        waterline_rows = np.maximum(lowest_rows(is_object), highest_waterline)
        rgb[rows, columns] = reflect(
            rgb[rows, columns], is_object, waterline_rows, is_water, random
        )


def _place(is_water: np.ndarray, at_shoreline: bool, random: Generator) -> np.ndarray | None:
    """A random water pixel (x, y), or the highest one of its column."""
    per_column = cv2.reduce(is_water.view(np.uint8), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
    if not per_column.any():
        return None
    column = random.choice(len(per_column), p=per_column / per_column.sum())
    rows = np.flatnonzero(is_water[:, column])
    return np.array([column, rows[0] if at_shoreline else random.choice(rows)])
