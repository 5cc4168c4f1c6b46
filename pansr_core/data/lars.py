"""One split of a data set in the LaRS layout, which is COCO's panoptic format."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pansr_core.classes import LARS_CLASSES, Category
from pansr_core.data.footage import find_footage
from pansr_core.data.panoptic_png import read_panoptic_png, write_panoptic_png
from pansr_core.errors import PansrError
from pansr_core.labels import LabelledFrame, Labels, Segment
from pansr_core.pictures import read_picture, write_picture

ANNOTATIONS = "panoptic_annotations.json"


class Entry(NamedTuple):
    picture: Path
    mask: Path
    segments: tuple[Segment, ...]


class LarsSplit:
    """`folder` holds images/, panoptic_masks/ and panoptic_annotations.json."""

    def __init__(self, folder: Path, needs_pictures: bool = True) -> None:
        self.folder, path = folder, folder / ANNOTATIONS
        if not has_labels(folder):
            raise PansrError(f"{folder} is not a LaRS split: it has no {ANNOTATIONS}")
        try:
            content = json.loads(path.read_bytes())
            self.classes = _classes(content["categories"])
            entries = {entry.picture.stem: entry for entry in _entries(content, folder)}
        except (ValueError, KeyError, TypeError) as error:
            problem = f"no entry {error}" if isinstance(error, KeyError) else error
            raise PansrError(f"{path} is not a COCO panoptic annotation file: {problem}") from None

        stems, known = (
            _listed_stems(folder) or list(entries),
            {category.id for category in self.classes},
        )
        self.entries = [entries[stem] for stem in stems if stem in entries]
        problems = [
            f"{stem} is in image_list.txt but has no annotation"
            for stem in stems
            if stem not in entries
        ]
        for picture, mask, segments in self.entries:
            needed = (picture, mask) if needs_pictures else (mask,)
            problems += [f"{file} is missing" for file in needed if not file.is_file()]
            unknown = {segment.category_id for segment in segments} - known
            problems += [f"{mask.name} has the unknown class {id}" for id in unknown]
        if problems or not stems:
            raise PansrError(
                f"{path} cannot be used:\n  " + "\n  ".join(problems or ["it lists no pictures"])
            )

    def check_classes(self, predicted: tuple[Category, ...]) -> None:
        """Whether a model with these classes can be scored here."""
        ours = {(category.id, category.is_thing) for category in self.classes}
        if foreign := [c.name for c in predicted if (c.id, c.is_thing) not in ours]:
            raise PansrError(
                f"{self.folder} does not have the model's classes {', '.join(foreign)}"
            )

    def semantic(self, number: int) -> np.ndarray | None:
        """The semantic track's mask, if the split has them."""
        path = self.folder / "semantic_masks" / self.entries[number].mask.name
        return read_picture(path, upright=False, mode="L") if path.is_file() else None

    def attributes(self) -> dict[str, list[str]]:
        """By stem, such as `waves: rough` and `fog`."""
        path = self.folder / "image_annotations.json"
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
        return read_panoptic_png(self.entries[number].mask, self.entries[number].segments)

    def __getitem__(self, number: int) -> LabelledFrame:
        entry = self.entries[number]
        rgb, labels = read_picture(entry.picture, upright=False), self.labels(number)
        if rgb.shape[:2] != labels.indices.shape:
            raise PansrError(f"{entry.picture} and {entry.mask} differ in size")
        return LabelledFrame(rgb, labels)


def has_labels(folder: Path) -> bool:
    return (folder / ANNOTATIONS).is_file()


def split_pictures(folder: Path) -> list[Path]:
    """Of a split that may have no labels."""
    listed = [folder / "images" / f"{stem}.jpg" for stem in _listed_stems(folder)]
    return listed or find_footage([folder / "images"])


def _listed_stems(folder: Path) -> list[str]:
    path = folder / "image_list.txt"
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))


def _attribute_names(labels: dict[str, Any]) -> list[str]:
    names = [f"{name}: {value}" for name, value in labels.items() if isinstance(value, str)]
    return names + [name for name, is_set in (labels.get("special") or {}).items() if is_set]


def _classes(categories: list[dict[str, Any]]) -> tuple[Category, ...]:
    classes = [Category(id=c["id"], name=c["name"], is_thing=c["isthing"]) for c in categories]
    if {(c.id, c.is_thing) for c in classes} == {(c.id, c.is_thing) for c in LARS_CLASSES}:
        return LARS_CLASSES  # the published models' names and order
    return tuple(sorted(classes, key=lambda category: (not category.is_thing, category.id)))


def _entries(content: dict[str, Any], folder: Path) -> list[Entry]:
    pictures = {image["id"]: image["file_name"] for image in content["images"]}
    return sorted(
        Entry(
            folder / "images" / pictures[annotation["image_id"]],
            folder / "panoptic_masks" / annotation["file_name"],
            tuple(
                Segment(segment["id"], segment["category_id"], bool(segment.get("iscrowd")))
                for segment in annotation["segments_info"]
            ),
        )
        for annotation in content["annotations"]
    )


def write_split(folder: Path, frames: Iterable[tuple[str, LabelledFrame]]) -> None:
    """Writes named frames that use the LaRS classes."""
    images, annotations = [], []
    for number, (stem, (rgb, labels)) in enumerate(frames):
        write_picture(folder / "images" / f"{stem}.jpg", rgb)
        write_panoptic_png(folder / "panoptic_masks" / f"{stem}.png", labels)
        areas = np.bincount(labels.indices.ravel(), minlength=len(labels.segments) + 1)[1:].tolist()
        segments = [
            {"id": id, "category_id": category_id, "iscrowd": int(is_crowd), "area": area}
            for (id, category_id, is_crowd), area in zip(labels.segments, areas, strict=True)
            if area
        ]
        height, width = labels.indices.shape
        images.append({"id": number, "file_name": f"{stem}.jpg", "width": width, "height": height})
        annotations.append(
            {"image_id": number, "file_name": f"{stem}.png", "segments_info": segments}
        )
    categories = [{"id": c.id, "name": c.name, "isthing": int(c.is_thing)} for c in LARS_CLASSES]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / ANNOTATIONS).write_text(json.dumps(content))
