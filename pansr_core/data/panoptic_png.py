"""Panoptic PNGs: each segment is one colour, and black is void."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.errors import PansrError
from pansr_core.structures.label_images import look_up, runs
from pansr_core.structures.labels import Labels, Segment
from pansr_core.support.pictures import read_picture, write_picture


class ColourRuns(NamedTuple):
    """Labels come in long runs of one colour, and only the first pixel of each is looked at."""

    colours: np.ndarray  # the distinct ones, as R + 256 * G + 65536 * B
    run_colours: np.ndarray  # indices into them
    run_lengths: np.ndarray
    shape: tuple[int, ...]

    def painted(self, table: np.ndarray) -> np.ndarray:
        """The picture, with `table[k]` for colour k."""
        return np.repeat(table[self.run_colours], self.run_lengths).reshape(self.shape)


def read_colour_runs(path: Path) -> ColourRuns:
    words = read_picture(path, upright=False, mode="RGBX")
    pixels = words.ravel()
    starts, lengths = runs(pixels[1:] != pixels[:-1])
    colours, run_colours = np.unique(pixels[starts] & 0xFFFFFF, return_inverse=True)
    if len(colours) > 10_000:
        raise PansrError(f"{path} has {len(colours)} colours: it is not a label image")
    return ColourRuns(colours, run_colours, lengths, words.shape)


def read_panoptic_png(path: Path, segments: tuple[Segment, ...] | None = None) -> Labels:
    """Without `segments`, each colour is one, of the class in its red channel, as in LaRS."""
    found = read_colour_runs(path)
    if segments is None:
        segments = tuple(Segment(id, id % 256) for id in found.colours.tolist() if id % 256)
    numbers = {segment.id: number for number, segment in enumerate(segments, 1)}
    table = np.array([numbers.get(id, 0) for id in found.colours.tolist()], np.uint16)
    return Labels(found.painted(table), segments)


def write_panoptic_png(path: Path, labels: Labels) -> None:
    ids = np.array([0, *(segment.id for segment in labels.segments)], "<u4")
    words = look_up(ids.view("<i4"), labels.indices)
    rgba = words[..., None].view(np.uint8)
    write_picture(path, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))
