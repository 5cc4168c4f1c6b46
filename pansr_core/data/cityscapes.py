"""Cityscapes as it is downloaded: its instance images need no conversion."""

from pathlib import Path

import numpy as np

from pansr_core.data.entry import Entry
from pansr_core.structures.classes import CITYSCAPES_CLASSES
from pansr_core.structures.label_images import runs
from pansr_core.structures.labels import Labels, Segment
from pansr_core.support.pictures import opened_picture

_PICTURE = "leftImg8bit.png"
_MASK = "gtFine_instanceIds.png"
_PER_CLASS = 1000  # an instance is 1000 x its class + its number; a bare thing class is a crowd


def cityscapes_entries(pictures: Path, masks: Path) -> list[Entry]:
    """Of every frame that has a picture or a mask, so that the other can be named as missing."""
    prefixes = {
        str(path.relative_to(folder)).removesuffix(ending)
        for folder, ending in ((pictures, _PICTURE), (masks, _MASK))
        for pattern in ("", "*/")
        for path in folder.glob(f"{pattern}[!.]*{ending}")
    }
    return [
        Entry(
            Path(prefix + _PICTURE).stem, pictures / (prefix + _PICTURE), masks / (prefix + _MASK)
        )
        for prefix in sorted(prefixes)
    ]


def read_cityscapes_labels(entry: Entry) -> Labels:
    with opened_picture(entry.mask) as picture:
        ids = np.asarray(picture)
    flat = ids.ravel()
    starts, lengths = runs(flat[1:] != flat[:-1])
    found, run_ids = np.unique(flat[starts], return_inverse=True)
    classes = {category.id: category for category in CITYSCAPES_CLASSES}
    segments = []
    table = np.zeros(len(found), np.uint16)
    for place, id in enumerate(found.tolist()):
        if category := classes.get(id // _PER_CLASS or id):
            segments.append(Segment(id, category.id, category.is_thing and id < _PER_CLASS))
            table[place] = len(segments)
    return Labels(np.repeat(table[run_ids], lengths).reshape(ids.shape), tuple(segments))
