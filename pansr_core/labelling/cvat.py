"""The archive that a CVAT project imports as `COCO 1.0`, with its pictures."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from pansr_core.data.run_lengths import encode_mask
from pansr_core.data.split import Split
from pansr_core.labelling.progress import tracked


def write_cvat_archive(path: Path, splits: dict[str, Split], credit: str) -> None:
    """Each split becomes a task. Its labels are masks, so that void inside water stays void."""
    with zipfile.ZipFile(path, "w") as archive:
        for subset, split in splits.items():
            for entry in split.entries:
                archive.write(entry.picture, f"images/{subset}/{entry.picture.name}")
            content = json.dumps(_instances(split, subset) | {"info": {"description": credit}})
            archive.writestr(f"annotations/instances_{subset}.json", content, zipfile.ZIP_DEFLATED)


def _instances(split: Split, subset: str) -> dict[str, Any]:
    images = []
    annotations: list[dict[str, Any]] = []
    for number in tracked(range(len(split)), len(split), f"packing {subset} for CVAT"):
        labels = split.labels(number)
        height, width = labels.indices.shape
        name = split.entries[number].picture.name
        images.append({"id": number + 1, "file_name": name, "width": width, "height": height})
        for index, (rows, columns) in labels.windows_of({c.id for c in split.classes}).items():
            mask = labels.indices == index
            box_size = [columns.stop - columns.start, rows.stop - rows.start]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number + 1,
                    "category_id": labels.segments[index - 1].category_id,
                    "segmentation": encode_mask(mask),
                    "area": int(np.count_nonzero(mask)),
                    "bbox": [columns.start, rows.start, *box_size],
                    "iscrowd": 1,  # which to CVAT means a mask
                }
            )
    categories = [{"id": c.id, "name": c.name, "supercategory": ""} for c in split.classes]
    return {"images": images, "annotations": annotations, "categories": categories}
