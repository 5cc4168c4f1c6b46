"""COCO's panoptic annotation files, which LaRS uses too."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pansr_core.data.class_table import states_kinds
from pansr_core.data.coco_instances import Json, declared_classes, images_by_id
from pansr_core.data.entry import Annotations, Entry, entry_names, some_of
from pansr_core.data.layouts import ANNOTATIONS, mask_folder, picture_folder
from pansr_core.data.panoptic_png import write_panoptic_png
from pansr_core.data.picture_finder import listed_path
from pansr_core.structures.classes import LARS_CLASSES, Category
from pansr_core.structures.labels import LabelledFrame, Labels, Segment
from pansr_core.support.pictures import write_picture


def read_panoptic(content: Json, path: Path) -> Annotations:
    classes = declared_classes(content["categories"])
    class_ids = {declared.id for declared in classes}
    images = images_by_id(content)
    files = {id: listed_path(image["file_name"]) for id, image in images.items()}
    names = dict(zip(files, entry_names(list(files.values())), strict=True))
    pictures = picture_folder(path, str(next(iter(files.values()))))
    masks = mask_folder(path)
    annotated = Counter(str(annotation["image_id"]) for annotation in content["annotations"])
    entries = []
    for annotation in content["annotations"]:
        id = str(annotation["image_id"])
        mask = listed_path(annotation["file_name"])
        segments = tuple(map(_segment, annotation["segments_info"]))
        unknown = {segment.category_id for segment in segments} - class_ids
        problems = [f"{mask} has the unknown class {class_id}" for class_id in sorted(unknown)]
        if len({segment.id for segment in segments}) < len(segments):
            problems.append(f"{path} gives two segments of {mask} the same id")
        if annotated[id] > 1:
            problems.append(f"{path} has {annotated[id]} annotations for {files[id]}")
        entry = Entry(names[id], pictures / files[id], masks / mask, segments)
        entries.append(entry._replace(problems=tuple(problems)))
    left_out = [file.name for id, file in files.items() if id not in annotated]
    notes = (f"pictures without labels are left out: {some_of(left_out)}",) if left_out else ()
    # Datumaro passes on the mark that CVAT puts on every mask.
    is_all_crowds = all(segment.is_crowd for entry in entries for segment in entry.segments)
    if is_all_crowds and not states_kinds(classes):
        entries = [_without_crowds(entry) for entry in entries]
    entries.sort(key=lambda entry: entry.picture)
    return Annotations(classes, entries, has_own_ids=True, notes=notes)


def _without_crowds(entry: Entry) -> Entry:
    return entry._replace(segments=tuple(one._replace(is_crowd=False) for one in entry.segments))


def _segment(info: Json) -> Segment:
    return Segment(int(info["id"]), int(info["category_id"]), bool(int(info.get("iscrowd") or 0)))


def write_split(
    folder: Path,
    frames: Iterable[tuple[str, LabelledFrame]],
    classes: tuple[Category, ...] = LARS_CLASSES,
) -> None:
    """Writes named frames in the LaRS layout."""

    def named_labels() -> Iterator[tuple[str, Labels]]:
        for stem, frame in frames:
            write_picture(folder / "images" / f"{stem}.jpg", frame.rgb)
            yield stem, frame.labels

    write_split_labels(folder, named_labels(), classes)


def write_split_labels(
    folder: Path,
    named_labels: Iterable[tuple[str, Labels]],
    classes: tuple[Category, ...],
    description: str = "",
) -> None:
    """Writes the masks and the annotation file for the pictures `folder`/images/<stem>.jpg."""
    images = []
    annotations = []
    for number, (stem, labels) in enumerate(named_labels):
        write_panoptic_png(folder / "panoptic_masks" / f"{stem}.png", labels)
        segments = [
            {
                "id": segment.id,
                "category_id": segment.category_id,
                "iscrowd": int(segment.is_crowd),
                "area": area,
            }
            for segment, area in zip(labels.segments, segment_areas(labels), strict=True)
            if area
        ]
        height, width = labels.indices.shape
        images.append({"id": number, "file_name": f"{stem}.jpg", "width": width, "height": height})
        annotations.append(
            {"image_id": number, "file_name": f"{stem}.png", "segments_info": segments}
        )
    categories = [{"id": c.id, "name": c.name, "isthing": int(c.is_thing)} for c in classes]
    content: Json = {"images": images, "annotations": annotations, "categories": categories}
    if description:
        content["info"] = {"description": description}
    (folder / ANNOTATIONS).write_text(json.dumps(content))


def segment_areas(labels: Labels) -> list[int]:
    """In pixels, one for each segment."""
    return np.bincount(labels.indices.ravel(), minlength=len(labels.segments) + 1)[1:].tolist()
