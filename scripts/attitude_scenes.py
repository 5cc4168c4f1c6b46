"""Pictures whose true attitude is known, for the bench of attitude faults."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from pansr_core.data.split import Split
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, levelling
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.render import render
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Body, Camera, Scene, Shore, Weather
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY, SKY, WATER, id_of

_COLUMNS = 64
_STRAY_SHARE = 0.03  # of the columns may have water above the horizon
_MOST_SHORE_DEPRESSION_RAD = np.radians(2.5)  # a shore at 46 m
_MOST_ROLL_RAD = np.radians(15)


class Sample(NamedTuple):
    name: str
    kind: str  # horizon or shore
    rgb: np.ndarray
    body_to_level: np.ndarray  # [3, 3]: the camera's true attitude


def real_samples(folder: Path, count: int, random: np.random.Generator) -> Iterator[Sample]:
    """Those of a labelled split that show the far edge of the water, as a boat's camera does."""
    split = Split(folder)
    found = 0
    for number in random.permutation(len(split)):
        rgb, labels = split[number]
        classes = labels.category_ids()
        is_water = classes == id_of(WATER, split.classes)
        is_sky = classes == id_of(SKY, split.classes)
        if attitude := attitude_of(is_water, is_sky, random):
            yield Sample(split.entries[number].name, attitude[0], rgb, attitude[1])
            found += 1
        if found == count:
            return


def attitude_of(
    is_water: np.ndarray, is_sky: np.ndarray, random: np.random.Generator
) -> tuple[str, np.ndarray] | None:
    """The horizon is the line along the top of the water, raised at random where land hides it."""
    height, width = is_water.shape
    matrix = Camera(width, height).matrix
    columns = np.linspace(0, width - 1, _COLUMNS).astype(int)
    columns = columns[is_water[:, columns].any(0)]
    tops = is_water[:, columns].argmax(0)
    if len(columns) < _COLUMNS / 2 or tops.min() < 0.1 * height or is_water[-1].mean() < 0.5:
        return None
    slope, intercept = _line_above(columns, tops)
    line_rows = intercept + slope * columns
    sky_bottoms = height - is_sky[::-1, columns].argmax(0)
    gaps = np.where(is_sky[:, columns].any(0), line_rows - sky_bottoms, line_rows)
    gap_rad = max(np.percentile(gaps, 5), 0) / matrix[0, 0]
    intercept -= random.uniform(0, min(gap_rad, _MOST_SHORE_DEPRESSION_RAD)) * matrix[0, 0]

    up = OPTICAL_TO_BODY @ matrix.T @ (slope, -1, intercept)
    if abs(np.arctan(slope)) > _MOST_ROLL_RAD or intercept + slope * width / 2 > 0.75 * height:
        return None
    is_open = np.mean(np.abs(gaps) < 4) > 0.3
    return "horizon" if is_open else "shore", levelling(up / np.linalg.norm(up))


def _line_above(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Slope and intercept, by quantile regression."""
    count = len(columns)
    costs = np.r_[0, 0, np.full(count, _STRAY_SHARE), np.full(count, 1 - _STRAY_SHARE)]
    equations = np.column_stack([columns, np.ones(count), np.eye(count), -np.eye(count)])
    limits = [(None, None)] * 2 + [(0, None)] * 2 * count
    return linprog(costs, A_eq=equations, b_eq=rows, bounds=limits).x[:2]


def simulated_samples(count: int, random: np.random.Generator) -> Iterator[Sample]:
    """Open sea, a coast from 40 m to 400 m ahead, and the demo's harbour, in turn."""
    for number in range(count):
        places = random.uniform((8, -12), (40, 12), (4, 2))
        bodies = tuple(Body(BUOY, buoy(1.2), (x, y)) for x, y in places)
        ahead_m = np.exp(random.uniform(np.log(40), np.log(400)))
        slant_m = random.uniform(-0.8, 0.8) * ahead_m
        coast = Shore((ahead_m + slant_m, 2 * ahead_m), (ahead_m - slant_m, -2 * ahead_m), 15)
        kind, shores = [("horizon", ()), ("shore", (coast,)), ("harbour", HARBOUR.shores)][
            number % 3
        ]
        boat = Boat(random.uniform(0, 60), rocking_rad=np.radians(4))
        scene = Scene(bodies, shores, Weather(seed=number))
        rgb = render(scene, boat.camera(512, 384), boat.time_s).rgb
        yield Sample(f"simulated_{number}", kind, rgb, boat.pose.rotation)
