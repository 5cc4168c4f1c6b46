"""One labelled split of a data set, checked before it is used."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pansr_core.data.cityscapes import cityscapes_entries, read_cityscapes_labels
from pansr_core.data.coco_panoptic import Problems, read_annotations
from pansr_core.data.entry import Entry
from pansr_core.data.footage import find_footage
from pansr_core.data.layouts import ANNOTATIONS, annotation_file, cityscapes_folders, lars_part
from pansr_core.data.panoptic_png import read_panoptic_png
from pansr_core.errors import BadImageError, PansrError
from pansr_core.structures.classes import CITYSCAPES_CLASSES, Category
from pansr_core.structures.labels import LabelledFrame, Labels
from pansr_core.support.pictures import opened_picture, read_picture


class Split:
    """`path` is a folder in the LaRS layout, a COCO panoptic JSON file or a Cityscapes split."""

    def __init__(self, path: Path, needs_pictures: bool = True) -> None:
        self.path = path
        faults: Problems = {}
        if annotations := annotation_file(path):
            self.classes, entries, faults = read_annotations(annotations)
            self._read_labels = _read_panoptic_labels
        elif folders := cityscapes_folders(path):
            self.classes = CITYSCAPES_CLASSES
            entries = cityscapes_entries(*folders)
            self._read_labels = read_cityscapes_labels
        else:
            raise PansrError(
                f"{path} is not a labelled split: it has no {ANNOTATIONS}, and is neither "
                "a COCO panoptic JSON file nor a split of Cityscapes"
            )
        by_name = {entry.name: entry for entry in entries}
        names = _listed_stems(path) or list(by_name)
        self.entries = [by_name[name] for name in names if name in by_name]
        problems = [
            f"{n} is in image_list.txt but has no annotation" for n in names if n not in by_name
        ]
        for entry in self.entries:
            problems += _file_problems(entry, needs_pictures) + faults.get(entry.name, [])
        if problems or not names:
            raise PansrError(
                f"{path} cannot be used:\n  " + "\n  ".join(problems or ["it lists no pictures"])
            )

    def check_classes(self, predicted: tuple[Category, ...]) -> None:
        """Whether a model with these classes can be scored here."""
        ours = {(category.id, category.is_thing) for category in self.classes}
        if foreign := [c.name for c in predicted if (c.id, c.is_thing) not in ours]:
            raise PansrError(f"{self.path} does not have the model's classes {', '.join(foreign)}")

    def semantic(self, number: int) -> np.ndarray | None:
        """The semantic track's mask, if the split has them."""
        mask = self.entries[number].mask
        path = mask.parent.with_name("semantic_masks") / mask.name
        return read_picture(path, upright=False, mode="L") if path.is_file() else None

    def attributes(self) -> dict[str, list[str]]:
        """By name, such as `waves: rough` and `fog`."""
        path = lars_part(self.path, "image_annotations.json")
        try:
            entries = json.loads(path.read_bytes())["annotations"] if path.is_file() else []
            return {
                Path(entry["file_name"]).stem: _attribute_names(entry["labels"])
                for entry in entries
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise PansrError(f"{path} is not a file of scene attributes: {error!r}") from None

    def __len__(self) -> int:
        return len(self.entries)

    def labels(self, number: int) -> Labels:
        return self._read_labels(self.entries[number])

    def __getitem__(self, number: int) -> LabelledFrame:
        rgb = read_picture(self.entries[number].picture, upright=False)
        return LabelledFrame(rgb, self.labels(number))


def split_pictures(folder: Path) -> dict[str, Path]:
    """By name, of a LaRS split that may have no labels."""
    images = lars_part(folder, "images")
    listed = [images / f"{stem}.jpg" for stem in _listed_stems(folder)]
    return {path.stem: path for path in listed or find_footage([images])}


def _read_panoptic_labels(entry: Entry) -> Labels:
    return read_panoptic_png(entry.mask, entry.segments)


def _file_problems(entry: Entry, needs_picture: bool) -> list[str]:
    """From the files' headers alone, which is quick."""
    problems = []
    sizes = []
    for path in (entry.picture, entry.mask) if needs_picture else (entry.mask,):
        try:
            with opened_picture(path) as picture:
                sizes.append("{}x{}".format(*picture.size))
        except BadImageError as error:
            problems.append(str(error) if path.exists() else f"{path} is missing")
    if len(set(sizes)) > 1:
        problems.append(f"{entry.picture} is {sizes[0]}, but {entry.mask} is {sizes[1]}")
    return problems


def _listed_stems(folder: Path) -> list[str]:
    path = lars_part(folder, "image_list.txt")
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))


def _attribute_names(labels: dict[str, Any]) -> list[str]:
    names = [f"{name}: {value}" for name, value in labels.items() if isinstance(value, str)]
    return names + [name for name, is_set in (labels.get("special") or {}).items() if is_set]
