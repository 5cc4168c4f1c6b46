"""Writes the chosen frames: for training, for the labelling tools, and as a page."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pansr_core.data.coco_panoptic import write_split_labels
from pansr_core.data.split import Split
from pansr_core.labelling.cvat import write_cvat_archive
from pansr_core.labelling.label_studio import write_label_studio_files
from pansr_core.labelling.model_labels import ModelLabels
from pansr_core.labelling.progress import tracked
from pansr_core.labelling.review import write_review
from pansr_core.structures.classes import Category


class ChosenFrame(NamedTuple):
    stem: str
    subset: str
    picture: Path  # a JPEG
    load: Callable[[], ModelLabels]


def write_data_set(
    folder: Path, frames: list[ChosenFrame], classes: tuple[Category, ...], credit: str
) -> None:
    """`credit` says who made the labels."""
    splits = {}
    for subset in ("train", "val"):
        own = [frame for frame in frames if frame.subset == subset]
        (folder / subset / "images").mkdir(parents=True)
        for frame in own:
            shutil.copyfile(frame.picture, folder / subset / "images" / f"{frame.stem}.jpg")
        named_labels = ((frame.stem, frame.load().labels) for frame in own)
        shown = tracked(named_labels, len(own), f"writing {subset}")
        write_split_labels(folder / subset, shown, classes, credit)
        # The rest is made from what training would read.
        splits[subset] = Split(folder / subset)
    write_cvat_archive(folder / "cvat.zip", splits, credit)
    write_label_studio_files(folder / "label_studio", splits, credit)
    write_review(folder, splits, {frame.stem: frame.load().doubt for frame in frames}, credit)
