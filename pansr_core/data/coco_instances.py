"""COCO's instance files, as CVAT, Label Studio and Roboflow export them."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pansr_core.data.entry import Annotations, DeclaredClass, Entry, Shape, Size, entry_names
from pansr_core.data.picture_finder import PictureFinder, listed_path
from pansr_core.data.run_lengths import checked_run_lengths
from pansr_core.errors import BadImageError

Json = dict[str, Any]


def declared_classes(categories: list[Json]) -> tuple[DeclaredClass, ...]:
    classes: dict[int, DeclaredClass] = {}
    for category in categories:
        is_thing = category.get("isthing")
        if is_thing is not None:
            is_thing = str(is_thing).lower() not in ("0", "0.0", "false")
        declared = DeclaredClass(int(category["id"]), str(category["name"]).strip(), is_thing)
        if classes.setdefault(declared.id, declared) != declared:
            raise ValueError(f"two classes have the id {declared.id}")
    return tuple(classes.values())


def images_by_id(content: Json) -> dict[str, Json]:
    """Refuses a file in which it is not clear which picture each annotation is for."""
    images: dict[str, Json] = {}
    for image in content["images"]:
        if images.setdefault(str(image["id"]), image) != image:
            raise ValueError(f"two pictures have the id {image['id']}")
    for annotation in content["annotations"]:
        if str(annotation["image_id"]) not in images:
            raise ValueError(f"an annotation is for picture {annotation['image_id']}, not listed")
    return images


def read_instances(content: Json, path: Path, finder: PictureFinder) -> Annotations:
    images = images_by_id(content)
    annotations = content["annotations"]
    used_ids = {int(annotation["category_id"]) for annotation in annotations}
    # Roboflow lists the data set's own name as a first class.
    categories = [
        category
        for category in content["categories"]
        if category.get("supercategory") != "none" or int(category["id"]) in used_ids
    ]
    classes = declared_classes(categories)
    class_ids = {declared.id for declared in classes}
    info = content.get("info")
    # It works in percentages, and multiplies them by the size that it finds in the file.
    is_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    has_crowds = _marks_real_crowds(content)
    by_image = defaultdict(list)
    for annotation in annotations:
        by_image[str(annotation["image_id"])].append(annotation)

    files = [listed_path(image["file_name"]) for image in images.values()]
    entries = []
    for (id, image), file, name in zip(images.items(), files, entry_names(files), strict=True):
        shapes = []
        problems = []
        for annotation in by_image[id]:
            try:
                shapes.append(_shape(annotation, class_ids, has_crowds))
            except (ValueError, TypeError, KeyError, BadImageError) as error:
                problems.append(f"{path}: annotation {annotation.get('id')} of {file}: {error}")
        entry = Entry(name, finder.find(file), path, shapes=tuple(shapes), canvas=_canvas(image))
        is_stretched = is_label_studio and entry.canvas is not None
        entries.append(entry._replace(is_stretched=is_stretched, problems=tuple(problems)))
    return Annotations(classes, entries)


def _marks_real_crowds(content: Json) -> bool:
    """CVAT, and many converters, set `iscrowd` on every mask to say that it is no polygon."""
    annotations = content["annotations"]
    licences = content.get("licenses")
    is_cvat = licences == [{"name": "", "id": 0, "url": ""}] or any(
        "occluded" in (annotation.get("attributes") or ()) for annotation in annotations
    )
    return not is_cvat and not all(annotation.get("iscrowd") for annotation in annotations)


def _canvas(image: Json) -> Size | None:
    if image.get("width") and image.get("height"):
        return int(image["width"]), int(image["height"])
    return None


def _shape(annotation: Json, class_ids: set[int], has_crowds: bool) -> Shape:
    category_id = int(annotation["category_id"])
    if category_id not in class_ids:
        raise ValueError(f"it has the unknown class {category_id}")
    shape = Shape(category_id, is_crowd=has_crowds and bool(int(annotation.get("iscrowd") or 0)))
    outline = annotation.get("segmentation") or []
    if isinstance(outline, dict):
        return shape._replace(run_lengths=checked_run_lengths(outline))
    if outline and not isinstance(outline[0], list):
        outline = [outline]
    parts = [polygon_points(part) for part in outline if part]
    if polygons := tuple(points for points in parts if len(points) >= 3):
        return shape._replace(polygons=polygons)
    if not annotation.get("bbox"):
        raise ValueError("it has neither an outline nor a box")
    left, top, width, height = map(float, annotation["bbox"])
    return shape._replace(box_xyxy=(left, top, left + width, top + height))


def polygon_points(numbers: list[Any]) -> np.ndarray:
    """[N, (x, y)] from x, y, x, y and so on."""
    flat = np.array(numbers, np.float64).ravel()
    if len(flat) % 2:
        raise ValueError(f"its polygon has an odd number of coordinates ({len(flat)})")
    return flat.reshape(-1, 2)
