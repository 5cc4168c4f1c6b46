"""Panoptic PNGs: each segment is one colour, and black is void."""

from pathlib import Path

import cv2
import numpy as np

from pansr_core.errors import PansrError
from pansr_core.labels import Labels, Segment
from pansr_core.pictures import read_picture, write_picture


def read_panoptic_png(path: Path, segments: tuple[Segment, ...] | None = None) -> Labels:
    """Without `segments`, each colour is one, of the class in its red channel, as in LaRS."""
    rgba = cv2.cvtColor(read_picture(path, upright=False), cv2.COLOR_RGB2RGBA)
    ids = rgba.view("<u4").ravel() & 0xFFFFFF
    # Labels come in long runs, so only the first pixel of each is looked up.
    starts = np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1)
    colours, run_colours = np.unique(ids[starts], return_inverse=True)
    if segments is None:
        segments = tuple(Segment(id, id % 256) for id in colours.tolist() if id % 256)
    numbers = {segment.id: number for number, segment in enumerate(segments, 1)}
    if len(segments) >= 2**16:
        raise PansrError(f"{path} has {len(segments)} colours: it is not a label image")
    table = np.array([numbers.get(id, 0) for id in colours.tolist()], np.uint16)
    index = np.repeat(table[run_colours], np.diff(starts, append=len(ids)))
    return Labels(index.reshape(rgba.shape[:2]), segments)


def write_panoptic_png(path: Path, labels: Labels) -> None:
    ids = np.array([0, *(segment.id for segment in labels.segments)], "<u4")
    rgba = ids[labels.indices][..., None].view(np.uint8)
    write_picture(path, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))
