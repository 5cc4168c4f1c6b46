"""The tasks and the labelling interface that a Label Studio project imports."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pansr_core.data.split import Split
from pansr_core.drawing.style import colour_of
from pansr_core.labelling.polygons import mask_polygons
from pansr_core.labelling.progress import tracked
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import Labels

_LEAST_STUFF_SHARE = 2e-4  # of the picture; smaller specks would only clutter the editor


def write_label_studio_files(folder: Path, splits: dict[str, Split], credit: str) -> None:
    """Polygons, as brush strokes are missing from its COCO and YOLO exports."""
    tasks = []
    for subset, split in splits.items():
        for number in tracked(range(len(split)), len(split), f"tracing {subset} for Label Studio"):
            address = f"/data/local-files/?d={subset}/images/{split.entries[number].picture.name}"
            regions = _regions(split.labels(number), split.classes)
            prediction = {"model_version": credit, "result": regions}
            tasks.append({"data": {"image": address}, "predictions": [prediction]})
    folder.mkdir()
    (folder / "tasks.json").write_text(json.dumps(tasks))
    (folder / "interface.xml").write_text(_interface(splits["train"].classes), "utf-8")


def _regions(labels: Labels, classes: tuple[Category, ...]) -> list[dict[str, Any]]:
    by_id = {category.id: category for category in classes}
    height, width = labels.indices.shape
    regions: list[dict[str, Any]] = []
    for number, (rows, columns) in labels.windows_of(set(by_id)).items():
        category = by_id[labels.segments[number - 1].category_id]
        for polygon in mask_polygons(labels.indices[rows, columns] == number, category.is_thing):
            is_speck = np.ptp(polygon, axis=0).prod() < _LEAST_STUFF_SHARE * height * width
            if is_speck and not category.is_thing:
                continue
            percent = 100 * (polygon + np.array([columns.start, rows.start])) / (width, height)
            regions.append(
                {
                    "id": f"region{len(regions)}",
                    "type": "polygonlabels",
                    "from_name": "label",
                    "to_name": "image",
                    "original_width": width,
                    "original_height": height,
                    "image_rotation": 0,
                    "value": {
                        "points": percent.round(3).tolist(),
                        "closed": True,
                        "polygonlabels": [category.name],
                    },
                }
            )
    return regions


def _interface(classes: tuple[Category, ...]) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")
    labels = ElementTree.SubElement(view, "PolygonLabels", name="label", toName="image")
    for category in classes:
        colour = f"#{bytes(colour_of(category)).hex()}"
        ElementTree.SubElement(labels, "Label", value=category.name, background=colour)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"
