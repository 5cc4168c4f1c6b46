"""One labelled split of a data set, checked before it is used."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pansr_core.data.alignment import best_view
from pansr_core.data.cityscapes import read_cityscapes_labels
from pansr_core.data.class_table import ClassMap, in_model_order, map_classes
from pansr_core.data.entry import Entry, View, some_of
from pansr_core.data.entry_checks import checked_entry
from pansr_core.data.footage import find_footage
from pansr_core.data.formats import read_annotations
from pansr_core.data.layouts import lars_part, listed_stems
from pansr_core.data.panoptic_png import read_panoptic_png
from pansr_core.data.relabelling import map_to_model, merged_stuff, relabelled
from pansr_core.data.shapes import paint_shapes
from pansr_core.errors import PansrError
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import LabelledFrame, Labels
from pansr_core.support.pictures import read_picture

_MOST_PROBLEMS_SHOWN = 30


class Split:
    """`path` is ROOT/train or ROOT/val of any layout, or one JSON file of labels.

    `annotations` holds the classes and the entries as the files have them. `classes`, `entries`
    and the labels are under `class_map`.
    """

    def __init__(self, path: Path, needs_pictures: bool = True) -> None:
        self.path = path
        annotations = read_annotations(path)
        by_name = {entry.name: entry for entry in annotations.entries}
        names = listed_stems(path) or list(by_name)
        problems = [
            f"{name} is in image_list.txt but has no annotation"
            for name in names
            if name not in by_name
        ]
        entries = [checked_entry(by_name[n], needs_pictures) for n in names if n in by_name]
        problems += [problem for entry in entries for problem in entry.problems]
        if problems or not entries:
            raise problem_list(path, problems or ["it lists no pictures"])
        self.annotations = annotations._replace(entries=entries)
        self._views: dict[int, View] = {}
        self.use_classes(map_classes(annotations))

    def use_classes(self, class_map: ClassMap, classes: tuple[Category, ...] = ()) -> None:
        """`classes` may have more than the split's own."""
        self.class_map = class_map
        self.classes = classes or in_model_order(class_map.values())
        self.entries = [relabelled(entry, class_map) for entry in self.annotations.entries]

    def check_classes(self, predicted: tuple[Category, ...]) -> None:
        """Refuses a model that cannot be scored here, and numbers the labels as the model does."""
        class_map = map_to_model(self.class_map, predicted, self.annotations.has_own_ids)
        ours = set(class_map.values())
        foreign = [category.name for category in predicted if category not in ours]
        if foreign and 2 * len(ours & set(predicted)) < len(ours):
            raise PansrError(
                f"{self.path} does not have the model's classes {some_of(foreign, 12)}"
            )
        self.use_classes(class_map, in_model_order([*predicted, *ours]))

    def semantic(self, number: int) -> np.ndarray | None:
        """The semantic track's [H, W] mask, if the split has them."""
        mask = self.entries[number].mask
        path = mask.parent.parent / "semantic_masks" / mask.name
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

    def __getitem__(self, number: int) -> LabelledFrame:
        return LabelledFrame(self.picture(number), self.labels(number))

    def picture(self, number: int) -> np.ndarray:
        """[H, W, 3] uint8 RGB, the same way up as its labels."""
        return read_picture(self.entries[number].picture, upright=self.is_upright(number))

    def labels(self, number: int) -> Labels:
        entry = self.entries[number]
        if entry.shapes:
            return paint_shapes(entry.shapes, self._view(number), self.classes)
        if self.annotations.is_cityscapes:
            return merged_stuff(read_cityscapes_labels(entry, self.class_map), self.classes)
        return merged_stuff(read_panoptic_png(entry.mask, entry.segments), self.classes)

    def is_upright(self, number: int) -> bool:
        """Whether the picture's EXIF rotation is to be applied."""
        return not self.entries[number].views or self._view(number).is_upright

    def _view(self, number: int) -> View:
        entry = self.entries[number]
        if len(entry.views) == 1:
            return entry.views[0]
        if number not in self._views:
            self._views[number] = best_view(entry, lambda view: self._indices(number, entry, view))
        return self._views[number]

    def _indices(self, number: int, entry: Entry, view: View) -> np.ndarray:
        if entry.shapes:
            return paint_shapes(entry.shapes, view, self.classes).indices
        return self.labels(number).indices


def problem_list(path: Path, problems: list[str]) -> PansrError:
    lines = list(dict.fromkeys(problems))
    if len(lines) > _MOST_PROBLEMS_SHOWN:
        lines[_MOST_PROBLEMS_SHOWN:] = [f"and {len(lines) - _MOST_PROBLEMS_SHOWN} more"]
    return PansrError(f"{path} cannot be used:\n  " + "\n  ".join(lines))


def split_pictures(folder: Path) -> dict[str, Path]:
    """By name, of a LaRS split that may have no labels."""
    images = lars_part(folder, "images")
    listed = [images / f"{stem}.jpg" for stem in listed_stems(folder)]
    return {path.stem: path for path in listed or find_footage([images])}


def _attribute_names(labels: dict[str, Any]) -> list[str]:
    names = [f"{name}: {value}" for name, value in labels.items() if isinstance(value, str)]
    return names + [name for name, is_set in (labels.get("special") or {}).items() if is_set]
