"""Label Studio's own JSON export: tasks with polygons, brush strokes and rectangles."""

from pathlib import Path
from typing import Any

import numpy as np

from pansr_core.data.coco_instances import Json, polygon_points
from pansr_core.data.entry import Annotations, DeclaredClass, Entry, Shape, entry_names
from pansr_core.data.picture_finder import PictureFinder, listed_path
from pansr_core.data.run_lengths import decode_brush, encode_mask

_PERCENT = (100, 100)
_LABEL_KEYS = ("polygonlabels", "brushlabels", "rectanglelabels", "ellipselabels", "labels")
_SHAPE_KEYS = {"points", "rle", "width", "radiusX"}


def read_tasks(tasks: list[Json], path: Path, finder: PictureFinder) -> Annotations:
    """Of each task, the latest annotation counts. Predictions that nobody submitted do not."""
    files = [listed_path(_picture_address(task["data"])) for task in tasks]
    class_ids: dict[str, int] = {}
    entries = []
    for task, file, name in zip(tasks, files, entry_names(files), strict=True):
        regions = _regions(task)
        # A brush's mask is in pixels, so the other shapes of its picture must be too.
        brushes = [region for region in regions if "rle" in region]
        canvas = brushes[0]["size"] if brushes else _PERCENT
        shapes = []
        for region in regions:
            names = next((region[key] for key in _LABEL_KEYS if region.get(key)), ["void"])
            class_id = class_ids.setdefault(names[0], len(class_ids))
            shapes.append(_shape(region, class_id, np.divide(canvas, _PERCENT)))
        entry = Entry(name, finder.find(file), path, shapes=tuple(shapes))
        entries.append(entry._replace(canvas=canvas, is_stretched=True))
    classes = tuple(DeclaredClass(id, name) for name, id in class_ids.items())
    return Annotations(classes, entries)


def _picture_address(data: Json) -> str:
    if "image" in data:
        return data["image"]
    texts = [value for value in data.values() if isinstance(value, str)]
    if len(texts) != 1:
        raise ValueError("a task's data has no entry 'image'")
    return texts[0]


def _regions(task: Json) -> list[Json]:
    submitted = [one for one in task.get("annotations", []) if not one.get("was_cancelled")]
    submitted.sort(key=lambda annotation: annotation.get("updated_at") or "")
    # A region's outline and its class can be two results with one id.
    regions: dict[Any, Json] = {}
    for number, result in enumerate(submitted[-1]["result"] if submitted else []):
        region = regions.setdefault(result.get("id", number), {})
        region.update(result.get("value", {}))
        if "original_width" in result:
            region["size"] = (result["original_width"], result["original_height"])
    return [
        region
        for region in regions.values()
        if _SHAPE_KEYS & region.keys() and "keypointlabels" not in region
    ]


def _shape(region: Json, class_id: int, scale: np.ndarray) -> Shape:
    if "rle" in region:
        width, height = region["size"]
        return Shape(class_id, run_lengths=encode_mask(decode_brush(region["rle"], height, width)))
    if "points" in region:
        points = polygon_points(region["points"]) * scale
    else:
        points = _turned_outline(region) * scale
    if len(points) >= 3 and "width" not in region:
        return Shape(class_id, polygons=(points,))
    return Shape(class_id, box_xyxy=(*points.min(0), *points.max(0)))


def _turned_outline(region: Json) -> np.ndarray:
    """In percent. A rectangle turns about its first corner, and an ellipse about its centre."""
    if "radiusX" in region:
        angles_rad = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        circle = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        offsets = circle * (region["radiusX"], region["radiusY"])
    else:
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        offsets = square * (region["width"], region["height"])
    turn_rad = np.radians(region.get("rotation", 0))
    cosine = np.cos(turn_rad)
    sine = np.sin(turn_rad)
    size = region.get("size", _PERCENT)
    turned = (offsets * size) @ np.array([(cosine, sine), (-sine, cosine)]) / size
    return turned + np.array([region["x"], region["y"]])
