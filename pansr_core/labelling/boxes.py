"""The boxes that a team has already drawn, from YOLO, COCO or Label Studio files."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pansr_core.data.class_names import find_class, is_void, name_key, sounds_like_water
from pansr_core.data.class_table import WantedClass, in_model_order, number_classes
from pansr_core.data.entry import Annotations, Entry, Size, without_upload_prefix
from pansr_core.data.exports import export_files, read_json_annotations
from pansr_core.data.picture_finder import shared_ending
from pansr_core.data.shapes import shape_box
from pansr_core.data.split import problem_list
from pansr_core.data.yolo import find_yolo_set, label_files, read_label_file
from pansr_core.errors import PansrError
from pansr_core.structures.classes import Category

_LEVELS_TO_CLASS_NAMES = 2  # as from labels/train up to data.yaml


class Box(NamedTuple):
    category_id: int
    xyxy: tuple[float, ...]  # in pixels


class Boxes:
    """`classes` are the model's, and as things those of the boxes that it does not have."""

    def __init__(self, path: Path, model_classes: tuple[Category, ...]) -> None:
        self.path = path
        self._by_stem: dict[str, list[tuple[Entry, dict[int, str]]]] = defaultdict(list)
        used_names = []
        problems: list[str] = []
        for annotations in _read(path):
            names = {declared.id: declared.name for declared in annotations.classes}
            for entry in annotations.entries:
                self._by_stem[without_upload_prefix(entry.picture.stem)].append((entry, names))
                used_names += [names[shape.category_id] for shape in entry.shapes]
                problems += entry.problems
        if problems or not used_names:
            raise problem_list(path, problems or ["it holds no boxes"])

        used_names = [
            n for n in dict.fromkeys(used_names) if not (is_void(n) or sounds_like_water(n))
        ]
        wanted = [WantedClass(c.name, c.is_thing, c.id) for c in model_classes]
        wanted += [WantedClass(n, True) for n in used_names if not find_class(n, model_classes)]
        numbered = number_classes(wanted)
        self.classes = in_model_order(numbered.values())
        found = {n: find_class(n, model_classes) or numbered[name_key(n)] for n in used_names}
        self._thing_ids = {
            name: category.id for name, category in found.items() if category.is_thing
        }

    def fingerprint(self) -> str:
        """Changes if any box or class does."""
        content = [
            (stem, names[shape.category_id], shape_box(shape).tolist())
            for stem, matches in sorted(self._by_stem.items())
            for entry, names in matches
            for shape in entry.shapes
        ]
        return hashlib.sha256(repr(content).encode()).hexdigest()

    def knows(self, picture: Path) -> bool:
        return without_upload_prefix(picture.stem) in self._by_stem

    def of(self, picture: Path, size: Size) -> list[Box]:
        """`size` is the picture's as it is shown, upright."""
        entry, names = self._match(picture)
        scale = np.ones(2)
        if entry.canvas and entry.canvas != size:
            is_turned = entry.canvas == size[::-1]  # the size as stored, under an EXIF rotation
            if not (entry.is_stretched or is_turned):
                raise PansrError(
                    f"{picture} is {size[0]}x{size[1]}, but {entry.mask} labels it as "
                    f"{entry.canvas[0]}x{entry.canvas[1]}"
                )
            if not is_turned:
                scale = np.divide(size, entry.canvas)
        boxes = []
        for shape in entry.shapes:
            corners = np.clip(shape_box(shape).reshape(2, 2) * scale, 0, size)
            category_id = self._thing_ids.get(names[shape.category_id])
            if category_id and (corners[1] > corners[0]).all():
                boxes.append(Box(category_id, tuple(corners.ravel().tolist())))
        return boxes

    def _match(self, picture: Path) -> tuple[Entry, dict[int, str]]:
        """Of those with its stem, the one whose folders are most like the picture's."""

        def likeness(match: tuple[Entry, dict[int, str]]) -> int:
            return shared_ending(_folders(match[0].picture), _folders(picture))

        matches = self._by_stem[without_upload_prefix(picture.stem)]
        best, *others = sorted(matches, key=likeness, reverse=True)
        if others and likeness(others[0]) == likeness(best):
            raise PansrError(
                f"{best[0].mask} and {others[0][0].mask} both have boxes for {picture}"
            )
        return best


def _folders(path: Path) -> tuple[str, ...]:
    return tuple(part for part in path.resolve().parent.parts if part not in ("images", "labels"))


def _read(path: Path) -> list[Annotations]:
    if not path.exists():
        raise PansrError(f"{path} does not exist")
    if path.suffix.lower() == ".json":
        return [read_json_annotations(path)]
    if path.is_dir() and (files := export_files(path)):
        return [read_json_annotations(file, name) for name in files for file in files[name]]
    for place in (path, *path.resolve().parents[:_LEVELS_TO_CLASS_NAMES]):
        if yolo := find_yolo_set(place):
            folder = path if path.is_dir() else path.parent
            entries = [read_label_file(file, yolo) for file in label_files(folder)]
            return [Annotations(yolo.classes, entries)]
    raise PansrError(
        f"{path} is neither a COCO JSON file nor a folder of YOLO labels. Those need their "
        "classes' names beside them, in data.yaml or one to a line in classes.txt"
    )
