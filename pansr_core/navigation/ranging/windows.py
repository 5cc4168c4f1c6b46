"""The returns that the picture shows at and beside each obstacle."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.navigation.ranging.measurements import Measurements
from pansr_core.navigation.ranging.solids import LevelReturns
from pansr_core.navigation.scans.free_water import BEAMS, beam_of
from pansr_core.structures.segmentation import Obstacle

# How far apart a return and its pixel may lie, through errors of mount and time.
MISALIGNMENT_RAD = np.radians(1.0)
WINDOW_REACH_RAD = np.radians(3.0)  # beside an obstacle, where a background shows that it goes on
_MOST_RETURNS = 1000  # for one obstacle; more are thinned evenly
_CROSS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])


class Window(NamedTuple):
    """One obstacle's returns, from the nearest to the farthest."""

    ranges_m: np.ndarray
    columns: np.ndarray
    rows: np.ndarray
    is_high: np.ndarray  # surely above the wake
    is_inside: np.ndarray  # its mask
    is_core: np.ndarray  # so deep in its mask that no misalignment explains it
    is_close: np.ndarray  # in its box, give or take the misalignment
    is_beside: np.ndarray  # to its left or right, or above it

    def part(self, chosen: np.ndarray | slice) -> "Window":
        return Window._make(values[chosen] for values in self)


def is_in_box(
    columns: np.ndarray, rows: np.ndarray, boxes_xyxy: np.ndarray, view: CameraPose
) -> np.ndarray:
    """Give or take the misalignment. `boxes_xyxy` is one box [4], or one for each pixel [N, 4]."""
    margin_px = MISALIGNMENT_RAD / view.pixel_rad
    (left, top, right, bottom) = boxes_xyxy.T
    is_inside = (columns >= left - margin_px) & (columns < right + margin_px)
    return is_inside & (rows >= top - margin_px) & (rows < bottom + margin_px)


def obstacle_windows(
    returns: LevelReturns,
    obstacles: Sequence[Obstacle],
    measurements: Measurements,
    panoptic: np.ndarray,
    lens: Lens,
    view: CameraPose,
) -> list[Window]:
    if not obstacles:
        return []
    selections = _by_bearing(returns, measurements)
    owners = np.repeat(np.arange(len(obstacles)), [len(chosen) for chosen in selections])
    chosen = np.concatenate(selections)

    from_camera_m = returns.xyz_m.take(chosen, axis=1) - np.array([[0], [0], [view.height_m]])
    rays = view.camera_to_level.T @ from_camera_m
    rays /= np.maximum(np.linalg.norm(rays, axis=0), 1e-6)
    in_picture, (columns, rows) = lens.pixels(rays)
    chosen = chosen[in_picture]
    owners = owners[in_picture]

    boxes_xyxy = np.array([obstacle.box_xyxy for obstacle in obstacles])
    is_close = is_in_box(columns, rows, boxes_xyxy.take(owners, axis=0), view)
    depressions_rad = np.arctan2(-from_camera_m[2, in_picture], returns.ranges_m[chosen])
    is_below = depressions_rad > measurements.depressions[owners] + MISALIGNMENT_RAD

    (height, width) = panoptic.shape
    margin_px = int(np.ceil(MISALIGNMENT_RAD / view.pixel_rad))
    around_columns = (columns + margin_px * _CROSS[:, :1]).clip(0, width - 1)
    around_rows = (rows + margin_px * _CROSS[:, 1:]).clip(0, height - 1)
    segment_ids = np.array([obstacle.segment_id or -1 for obstacle in obstacles])[owners]
    in_mask = panoptic[around_rows, around_columns] == segment_ids

    whole = Window(
        ranges_m=returns.ranges_m[chosen],
        columns=columns,
        rows=rows,
        is_high=returns.is_high[chosen],
        is_inside=in_mask[0],
        is_core=in_mask.all(0),
        is_close=is_close,
        is_beside=~is_close & ~is_below,
    )
    bounds = np.searchsorted(owners, np.arange(len(obstacles) + 1))
    return [whole.part(slice(start, end)) for start, end in pairwise(bounds)]


def _by_bearing(returns: LevelReturns, measurements: Measurements) -> list[np.ndarray]:
    """For each obstacle, the indices of the returns round its bearings, by rising range."""
    reaches_rad = measurements.spans / 2 + WINDOW_REACH_RAD
    firsts = beam_of(measurements.bearings - reaches_rad)
    lasts = beam_of(measurements.bearings + reaches_rad)
    is_wanted = np.zeros((len(firsts), BEAMS + 1), bool)  # the last is NO_BEAM
    for row, first, last in zip(is_wanted, firsts, lasts, strict=True):
        row[np.arange(first, last + 1) % BEAMS] = True

    candidates = np.flatnonzero(is_wanted.max(0)[returns.beams])
    beams = returns.beams[candidates]
    selections = []
    for row in is_wanted:
        chosen = candidates[row[beams]]
        if len(chosen) > _MOST_RETURNS:
            # Not by a whole stride, which could pick the same ring of a lidar each time.
            chosen = chosen[np.linspace(0, len(chosen) - 1, _MOST_RETURNS).astype(np.intp)]
        selections.append(chosen[np.argsort(returns.ranges_m[chosen])])
    return selections
