"""Measures what a picture looks like, cell by cell: detail, borders, exposure and colour."""

from typing import NamedTuple

import cv2
import numpy as np

GRID = (32, 48)  # rows and columns of cells, whatever the picture's size
MEASURES = 29
_CELL_PX = 8
REDUCED_SIZE = (GRID[1] * _CELL_PX, GRID[0] * _CELL_PX)  # width, height
_SCALES = 3
_BORDER_CELLS = 5  # how long a straight border is
_FLOOR = 0.15  # grey levels: less detail than this is rounding


class Differences(NamedTuple):
    """Absolute differences between neighbouring pixels, float32."""

    step_x: np.ndarray
    step_y: np.ndarray
    bend_x: np.ndarray
    bend_y: np.ndarray
    twist: np.ndarray


class Evidence(NamedTuple):
    measures: np.ndarray  # [MEASURES, *GRID] float32, each of about unit size
    brightness: np.ndarray  # [*GRID] in grey levels
    detail: np.ndarray  # [*GRID]: the mean size of second differences, in grey levels
    textures: list[Differences]  # each cell's means [*GRID], from the finest scale to the coarsest


def reduced(rgb: np.ndarray, turns: int = 0) -> np.ndarray:
    """An [H, W, 3] uint8 picture at REDUCED_SIZE, set upright by `np.rot90(_, turns)`."""
    width, height = REDUCED_SIZE[::-1] if turns % 2 else REDUCED_SIZE
    if rgb.shape[1] > 2 * width:
        # In one step, far ripples would alias to noise. Averaging all pixels takes too long.
        rgb = _halved(cv2.resize(rgb, (2 * width, 2 * height)))
    small = cv2.resize(rgb, (width, height))
    return np.ascontiguousarray(np.rot90(small, turns))


def gather_evidence(small: np.ndarray) -> Evidence:
    """Of a `reduced` picture."""
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)

    # Blur takes the finest scale first, and shaking takes one direction.
    scales = [_differences(grey)]
    coarser = grey.astype(np.float32)
    for _ in range(_SCALES - 1):
        coarser = _halved(coarser)
        scales.append(_differences(coarser))
    textures = [Differences(*map(cell_means, scale)) for scale in scales]
    sizes = [size for texture in textures for size in texture]
    sharpest = [_cell_maxima(scales[0].bend_x), _cell_maxima(scales[0].bend_y)]

    brightness = cell_means(coarser)
    measures = [
        *(_compressed(size) for size in (*sizes, *sharpest, *_straight_borders(scales[0]))),
        *_exposure(grey, brightness),
        *_colour(small),
    ]
    detail = (textures[1].bend_x + textures[1].bend_y) / 2
    return Evidence(np.stack(measures, dtype=np.float32), brightness, detail, textures)


def _differences(grey: np.ndarray) -> Differences:
    padded = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE).astype(np.float32)
    across = cv2.subtract(padded[:, 1:], padded[:, :-1])
    down = cv2.subtract(padded[1:, 1:-1], padded[:-1, 1:-1])
    return Differences(
        step_x=np.abs(across[1:-1, 1:]),
        step_y=np.abs(down[1:]),
        bend_x=cv2.absdiff(across[1:-1, 1:], across[1:-1, :-1]),
        bend_y=cv2.absdiff(down[1:], down[:-1]),
        twist=cv2.absdiff(across[2:, 1:], across[1:-1, 1:]),
    )


def _straight_borders(finest: Differences) -> list[np.ndarray]:
    """The strongest level line through each cell, and the strongest upright one."""
    rows, columns = GRID
    mean = np.full(_CELL_PX, 1 / _CELL_PX, np.float32)
    level = cv2.blur(
        (finest.step_y.reshape(-1, _CELL_PX) @ mean).reshape(-1, columns), (_BORDER_CELLS, 1)
    )
    upright = cv2.blur(mean @ finest.step_x.reshape(rows, _CELL_PX, -1), (1, _BORDER_CELLS))
    return [_run_maxima(level), _run_maxima(cv2.transpose(upright)).T]


def _exposure(grey: np.ndarray, brightness: np.ndarray) -> list[np.ndarray]:
    darkest = 255 - _cell_maxima(~grey).astype(np.float32)
    brightest = _cell_maxima(grey).astype(np.float32)
    return [
        brightness / 64 - 2,
        np.log(brightest + 2) - 4.5,
        np.log(257 - darkest) - 4.5,
        _signed(brightness - cv2.blur(brightness, (5, 1))),
        _signed(brightness - cv2.blur(brightness, (1, 5))),
        _signed(brightness - _row_medians(brightness)),
    ]


def _colour(rgb: np.ndarray) -> list[np.ndarray]:
    """Only differences and strength of colour: water has any hue."""
    _, *chroma = cv2.split(cv2.cvtColor(_halved(rgb), cv2.COLOR_RGB2YCrCb))
    planes = [plane.astype(np.float32) - 128 for plane in chroma]
    grain = [cell_means(cv2.absdiff(plane, cv2.blur(plane, (3, 3)))) for plane in planes]
    cells = [cell_means(plane) for plane in planes]
    local = [cell - cv2.blur(cell, (5, 3)) for cell in cells]
    along_row = [cell - _row_medians(cell) for cell in cells]
    return [_compressed(np.hypot(*pair)) for pair in (cells, grain, local, along_row)]


def _halved(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def cell_means(values: np.ndarray) -> np.ndarray:
    """[*GRID] float32, of an array that has a whole number of values along each cell's side."""
    side = len(values) // GRID[0]
    mean = np.full(side, 1 / side, np.float32)
    rows = mean @ values.reshape(GRID[0], side, -1)
    return (rows.reshape(-1, side) @ mean).reshape(GRID)


def _run_maxima(values: np.ndarray) -> np.ndarray:
    """Over each cell's rows of pixels."""
    return values.reshape(-1, _CELL_PX, values.shape[1]).max(1)


def _cell_maxima(values: np.ndarray) -> np.ndarray:
    return _run_maxima(cv2.transpose(_run_maxima(values))).T


def _row_medians(cells: np.ndarray) -> np.ndarray:
    return np.sort(cells, axis=1)[:, GRID[1] // 2, None]


def _compressed(sizes: np.ndarray) -> np.ndarray:
    return 0.8 * np.log(sizes + _FLOOR) - 0.5


def _signed(differences: np.ndarray) -> np.ndarray:
    return np.arcsinh(differences) / 2
