"""Tells which layout a split has, and reads its annotations."""

from functools import partial
from pathlib import Path

from pansr_core.data.cityscapes import read_cityscapes
from pansr_core.data.entry import Annotations, some_of
from pansr_core.data.exports import Reader, find_export, read_json_annotations
from pansr_core.data.layouts import ANNOTATIONS, annotation_file, cityscapes_folders
from pansr_core.errors import PansrError


def find_reader(split: Path) -> Reader | None:
    file = annotation_file(split)
    if file and file.suffix.lower() not in (".yaml", ".yml", ".zip"):
        return partial(read_json_annotations, file)
    if folders := cityscapes_folders(split):
        return partial(read_cityscapes, *folders)
    return find_export(split)


def read_annotations(split: Path) -> Annotations:
    """Without the pictures of an export on which nothing was drawn: nothing is known of them."""
    reader = find_reader(split)
    if ".zip" in (split.suffix.lower(), split.parent.suffix.lower()) and not reader:
        raise PansrError(f"{split} is not a labelled split: unzip the archive, and give its folder")
    if not reader:
        raise PansrError(
            f"{split} is not a labelled split: it has no {ANNOTATIONS}, and is not part of a "
            "COCO, YOLO, Label Studio or Cityscapes data set (YOLO needs data.yaml or classes.txt)"
        )
    annotations = reader()
    if annotations.has_own_ids or not annotations.entries:
        return annotations
    entries = [entry for entry in annotations.entries if entry.shapes or entry.problems]
    if not entries:
        first = annotations.entries[0]
        raise PansrError(f"{split} cannot be used: no picture has a label, as in {first.mask}")
    shapes = [shape for entry in entries for shape in entry.shapes]
    if shapes and not any(shape.is_outlined for shape in shapes):
        raise PansrError(
            f"{entries[0].mask} has boxes but no outlines, like the rest of {split}: "
            "outline them with pansr label PICTURES --boxes EXPORT --out DIR"
        )
    notes = annotations.notes
    if empty := [e.picture.name for e in annotations.entries if not (e.shapes or e.problems)]:
        notes += (f"pictures without labels are left out: {some_of(empty)}",)
    return annotations._replace(entries=entries, notes=notes)
