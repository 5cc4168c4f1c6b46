"""One labelled picture on disk."""

from pathlib import Path
from typing import NamedTuple

from pansr_core.structures.labels import Segment


class Entry(NamedTuple):
    name: str  # unique in its split; a prediction's file has it as its stem
    picture: Path
    mask: Path
    segments: tuple[Segment, ...] = ()  # where the mask alone does not say
