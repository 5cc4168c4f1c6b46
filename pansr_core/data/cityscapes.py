"""Cityscapes as it is downloaded: its instance images need no conversion."""

from pathlib import Path

import numpy as np

from pansr_core.data.class_table import ClassMap
from pansr_core.data.entry import Annotations, DeclaredClass, Entry
from pansr_core.structures.classes import CITYSCAPES_CLASSES
from pansr_core.structures.label_images import runs
from pansr_core.structures.labels import Labels, Segment
from pansr_core.support.pictures import opened_picture

_PICTURE = "leftImg8bit.png"
_MASK = "gtFine_instanceIds.png"
_PER_CLASS = 1000  # an instance is 1000 x its class + its number; a bare thing class is a crowd


def read_cityscapes(pictures: Path, masks: Path) -> Annotations:
    """Of every frame that has a picture or a mask, so that the other can be named as missing."""
    entries = []
    for prefix in sorted(_prefixes(pictures, _PICTURE) | _prefixes(masks, _MASK)):
        picture = pictures / (prefix + _PICTURE)
        entries.append(Entry(picture.stem, picture, masks / (prefix + _MASK)))
    classes = tuple(DeclaredClass(c.id, c.name, c.is_thing) for c in CITYSCAPES_CLASSES)
    return Annotations(classes, entries, has_own_ids=True, is_cityscapes=True)


def _prefixes(folder: Path, ending: str) -> set[str]:
    paths = [*folder.glob(f"[!.]*{ending}"), *folder.glob(f"*/[!.]*{ending}")]
    return {str(path.relative_to(folder)).removesuffix(ending) for path in paths}


def read_cityscapes_labels(entry: Entry, class_map: ClassMap) -> Labels:
    with opened_picture(entry.mask) as picture:
        ids = np.asarray(picture)
    flat = ids.ravel()
    starts, lengths = runs(flat[1:] != flat[:-1])
    distinct_ids, run_places = np.unique(flat[starts], return_inverse=True)
    segments = []
    table = np.zeros(len(distinct_ids), np.uint16)
    for place, id in enumerate(distinct_ids.tolist()):
        is_instance = id >= _PER_CLASS
        if category := class_map.get(id // _PER_CLASS if is_instance else id):
            segments.append(Segment(id, category.id, category.is_thing and not is_instance))
            table[place] = len(segments)
    indices = np.repeat(table[run_places], lengths).reshape(ids.shape)
    return Labels(indices, tuple(segments))
