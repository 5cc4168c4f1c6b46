"""COCO's panoptic annotation files, which LaRS uses too."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from pansr_core.data.entry import Entry
from pansr_core.data.layouts import ANNOTATIONS, mask_folder, picture_folder
from pansr_core.data.panoptic_png import write_panoptic_png
from pansr_core.errors import PansrError
from pansr_core.structures.classes import LARS_CLASSES, VOID_CLASS, Category, likeness
from pansr_core.structures.labels import LabelledFrame, Segment
from pansr_core.support.pictures import write_picture

Problems = dict[str, list[str]]  # by an entry's name


def read_annotations(path: Path) -> tuple[tuple[Category, ...], list[Entry], Problems]:
    try:
        content = json.loads(path.read_bytes())
        classes = _classes(content["categories"])
        entries, problems = _entries(content, classes, path)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"no entry {error}" if isinstance(error, KeyError) else error
        raise PansrError(f"{path} is not a COCO panoptic annotation file: {problem}") from None
    # Things first: for LaRS, the order of the published models.
    ordered = sorted(set(classes.values()), key=lambda c: (not c.is_thing, c.id))
    return tuple(ordered), entries, problems


def _classes(categories: list[dict[str, Any]]) -> dict[int, Category]:
    """By the file's ids. Ours are the same, but for mmdet's renumbered LaRS and unfit ones."""
    given = {c["id"]: (c["name"], bool(c["isthing"])) for c in categories}
    if len(given) >= VOID_CLASS:
        raise ValueError(f"it has {len(given)} classes, too many for 8-bit label images")
    if {(id, kind[1]) for id, kind in given.items()} == {(c.id, c.is_thing) for c in LARS_CLASSES}:
        return {category.id: category for category in LARS_CLASSES}
    by_name = {likeness(c.name, c.is_thing): c for c in LARS_CLASSES}
    known = {id: by_name.get(likeness(*kind)) for id, kind in given.items()}
    is_renumbered_lars = set(known.values()) == set(LARS_CLASSES)
    classes = {id: c for id, c in known.items() if c and (c.id == id or is_renumbered_lars)}
    free = itertools.filterfalse(given.__contains__, itertools.count(1))
    for id in sorted(given.keys() - classes.keys()):
        ours = id if 0 < id < VOID_CLASS else next(free)  # 0 and 255 are void in label images
        classes[id] = Category(id=ours, name=given[id][0], is_thing=given[id][1])
    return classes


def _entries(
    content: dict[str, Any], classes: dict[int, Category], path: Path
) -> tuple[list[Entry], Problems]:
    files = {image["id"]: PurePosixPath(image["file_name"]) for image in content["images"]}
    pictures = picture_folder(path, str(next(iter(files.values()), "")))
    masks = mask_folder(path)
    stems = Counter(file.stem for file in files.values())
    entries = []
    problems = {}
    for annotation in content["annotations"]:
        file = files[annotation["image_id"]]
        listed = annotation["segments_info"]
        name = file.stem if stems[file.stem] == 1 else "_".join(file.parts)
        segments = tuple(
            Segment(s["id"], classes[s["category_id"]].id, bool(s.get("iscrowd")))
            for s in listed
            if s["category_id"] in classes
        )
        entries.append(Entry(name, pictures / file, masks / annotation["file_name"], segments))
        unknown = {segment["category_id"] for segment in listed} - classes.keys()
        problems[name] = [f"{annotation['file_name']} has the unknown class {id}" for id in unknown]
    return sorted(entries, key=lambda entry: entry.picture), problems


def write_split(
    folder: Path,
    frames: Iterable[tuple[str, LabelledFrame]],
    classes: tuple[Category, ...] = LARS_CLASSES,
) -> None:
    """Writes named frames in the LaRS layout."""
    images = []
    annotations = []
    for number, (stem, (rgb, labels)) in enumerate(frames):
        write_picture(folder / "images" / f"{stem}.jpg", rgb)
        write_panoptic_png(folder / "panoptic_masks" / f"{stem}.png", labels)
        areas = np.bincount(labels.indices.ravel(), minlength=len(labels.segments) + 1)[1:].tolist()
        segments = [
            {"id": id, "category_id": category_id, "iscrowd": int(is_crowd), "area": area}
            for (id, category_id, is_crowd, _), area in zip(labels.segments, areas, strict=True)
            if area
        ]
        height, width = labels.indices.shape
        images.append({"id": number, "file_name": f"{stem}.jpg", "width": width, "height": height})
        annotations.append(
            {"image_id": number, "file_name": f"{stem}.png", "segments_info": segments}
        )
    categories = [{"id": c.id, "name": c.name, "isthing": int(c.is_thing)} for c in classes]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / ANNOTATIONS).write_text(json.dumps(content))
