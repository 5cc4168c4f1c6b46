"""Finds the train and val splits in a labelling tool's export, and reads them."""

import json
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pansr_core.data.coco_instances import read_instances
from pansr_core.data.coco_panoptic import read_panoptic
from pansr_core.data.entry import Annotations, Entry, without_upload_prefix
from pansr_core.data.label_studio import read_tasks
from pansr_core.data.picture_finder import PictureFinder, subset_of
from pansr_core.data.yolo import find_yolo_set, read_yolo
from pansr_core.errors import PansrError
from pansr_core.support.files import natural_order

Reader = Callable[[], Annotations]

_OTHER_JSON = re.compile("captions|keypoints|image_info|image_annotations|^stuff_|^labels_")
_LARS_JSON = ("panoptic_annotations.json", "mmdet_annotations.json")
_VAL_SHARE = 0.15
_SUBSET_PREFIX = re.compile(r"(train|val)_")  # as `pansr label` names its pictures


def read_json_annotations(path: Path, subset: str | None = None) -> Annotations:
    """COCO panoptic, COCO instances or Label Studio's tasks, told apart by their content."""
    is_in_annotations = path.resolve().parent.name == "annotations"
    root = path.resolve().parent.parent if is_in_annotations else path.parent
    finder = PictureFinder(root, subset_of(path.stem) if subset is None else subset)
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, list):
            return read_tasks(content, path, finder)
        if any("segments_info" in annotation for annotation in content["annotations"]):
            return read_panoptic(content, path)
        return read_instances(content, path, finder)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, OverflowError) as error:
        problem = f"no entry {error}" if isinstance(error, KeyError) else error
        raise PansrError(
            f"{path} is not a valid COCO annotation file or Label Studio JSON export: {problem}"
        ) from None


def find_export(split: Path) -> Reader | None:
    """`split` is ROOT/train, ROOT/val or ROOT/test, which need not exist, or an export itself."""
    subset = subset_of(split.name) if split.name.isalpha() else ""
    if subset and (readers := export_subsets(split.parent)):
        return _reader_of(subset, readers)
    readers = export_subsets(split)
    return readers.get("val") or (next(iter(readers.values())) if len(readers) == 1 else None)


def export_subsets(root: Path) -> dict[str, Reader]:
    """By `train`, `val`, `test`, or an empty name for labels that are not said to be either."""
    if root.suffix.lower() == ".json" and root.is_file():
        return {"": partial(read_json_annotations, root)}
    files = export_files(root) if root.is_dir() else {}
    # A YOLO set may carry its val labels as COCO too, for scoring.
    if not files.keys() & {"train", ""} and (yolo := find_yolo_set(root)):
        return {name: partial(read_yolo, yolo, name) for name in yolo.subsets()}
    return {name: partial(_read_only_file, paths, name) for name, paths in files.items()}


def export_files(root: Path) -> dict[str, list[Path]]:
    """The JSON files with labels, by subset."""
    folders = [folder for folder in sorted(root.glob("[!.]*/")) if subset_of(folder.name)]
    files: dict[str, list[Path]] = {}
    for folder in (root, *folders):
        for path in sorted([*folder.glob("[!.]*.json"), *folder.glob("annotations/[!.]*.json")]):
            is_lars = path.name in _LARS_JSON and folder != root
            if not is_lars and not _OTHER_JSON.search(path.name) and _may_hold_labels(path):
                subset = subset_of(str(path.relative_to(root)))
                files.setdefault(subset, []).append(path)
    return files


def _may_hold_labels(path: Path) -> bool:
    """Without parsing it, so that one that was cut short is named as such later."""
    content = path.read_bytes()
    return b'"annotations"' in content or b'"file_name"' in content


def _read_only_file(paths: list[Path], subset: str) -> Annotations:
    if len(paths) > 1:
        raise PansrError(f"{paths[0]} and {paths[1]} may both be the labels: move one away")
    return read_json_annotations(paths[0], subset)


def _reader_of(subset: str, readers: dict[str, Reader]) -> Reader | None:
    training = [readers[name] for name in ("train", "") if name in readers]
    if len(training) > 1:
        raise PansrError(
            "the export has a train subset and one that is neither train nor val: "
            "name each task's subset train or val, or move one of the files away"
        )
    if training and subset != "test" and "val" not in readers:
        return lambda: _part_of(training[0](), subset)
    return next(iter(training), None) if subset == "train" else readers.get(subset)


def _part_of(whole: Annotations, subset: str) -> Annotations:
    """Neighbouring frames look alike, so a stretch is held out, and not every so many."""

    def order(entry: Entry) -> tuple[Any, ...]:
        name = without_upload_prefix(entry.picture.name)
        return entry.picture.parent, natural_order(Path(name))

    labelled = [entry for entry in whole.entries if entry.shapes or entry.segments]
    prefixes = [_SUBSET_PREFIX.match(without_upload_prefix(e.picture.name)) for e in labelled]
    subsets = [prefix[1] if prefix else "train" for prefix in prefixes]
    if set(subsets) == {"train", "val"}:
        held_out = {e.name for e, name in zip(labelled, subsets, strict=True) if name == "val"}
        note = f"its {len(held_out)} pictures named val_… are the val split"
    elif len(labelled) == 1:
        raise PansrError(f"{labelled[0].mask} labels only one picture, too few to hold any out")
    else:
        count = math.ceil(_VAL_SHARE * len(labelled))
        held_out = {entry.name for entry in sorted(labelled, key=order)[len(labelled) - count :]}
        note = f"it has no val split, so the last {count} picture(s) by name are held out"
    if not labelled:
        return whole
    if subset == "val":
        return whole._replace(entries=[e for e in whole.entries if e.name in held_out], notes=())
    entries = [entry for entry in whole.entries if entry.name not in held_out]
    return whole._replace(entries=entries, notes=(*whole.notes, note))
