"""Says what a data set will teach, and refuses one that would teach nothing or the wrong thing."""

import shlex
from collections import Counter
from pathlib import Path

import numpy as np

from pansr_core.data.class_names import sounds_like_water
from pansr_core.data.class_table import states_kinds
from pansr_core.data.entry import some_of
from pansr_core.data.exports import export_files
from pansr_core.data.layouts import annotation_file
from pansr_core.data.shapes import shape_box
from pansr_core.data.split import Split, problem_list
from pansr_core.errors import PansrError
from pansr_core.structures.classes import WATER, Category, id_of
from pansr_core.training.data_survey import PictureSurvey, survey_split
from pansr_core.training.distributed import DistributedContext

_LEAST_EDGE_FIT = 1.15
_LEAST_PICTURES_TO_JUDGE = 4


def check_data(splits: list[Split], context: DistributedContext) -> str:
    """`splits` are those for training and then the one for validation. Returns what to print."""
    surveys = [survey_split(split, context) for split in splits]
    errors = []
    for split, pictures in zip(splits, surveys, strict=True):
        if problems := [picture.problem for picture in pictures if picture.problem]:
            errors.append(str(problem_list(split.path, problems)))
        elif not any(picture.pixels for picture in pictures):
            problem = f"every pixel is void or in a crowd (iscrowd), as in {split.entries[0].mask}"
            errors.append(str(problem_list(split.path, [problem])))
    if errors:
        raise PansrError("\n".join(errors))

    classes = splits[0].classes
    training = [picture for pictures in surveys[:-1] for picture in pictures]
    taught = [c for c in classes if any(c.id in picture.pixels for picture in training)]
    if len(taught) == 1 and not taught[0].is_thing:
        raise PansrError(
            f"{splits[0].path} labels nothing but {taught[0].name}, as in "
            f"{splits[0].entries[0].mask}. What is unlabelled teaches nothing, so the model would "
            f"learn that everything is {taught[0].name}: label the other classes too"
        )
    notes = [*_kind_notes(splits), *_class_notes(classes, taught)]
    for split, pictures in zip(splits, surveys, strict=True):
        found = (*split.annotations.notes, *_label_notes(split, pictures), *_shape_notes(split))
        notes += [f"{split.path}: {note}" for note in found]
    notes += [*_leak_notes(splits), *_unused_export_notes(splits[0].path)]
    return "\n".join([*_count_table(classes, training, surveys[-1]), *notes])


def _count_table(
    classes: tuple[Category, ...], training: list[PictureSurvey], validation: list[PictureSurvey]
) -> list[str]:
    pixels: Counter[int] = sum((picture.pixels for picture in training), Counter())
    in_training: Counter[int] = sum((picture.segments for picture in training), Counter())
    in_validation: Counter[int] = sum((picture.segments for picture in validation), Counter())
    all_pixels = sum(picture.all_pixels for picture in training)
    width = max(len("void or crowd"), *(len(category.name) for category in classes))
    lines = [
        f"segments in {len(training)} train and {len(validation)} val pictures:",
        f"  {'class':<{width}}   id  kind     train     val  train pixels",
    ]
    for category in classes:
        kind = "thing" if category.is_thing else "stuff"
        lines.append(
            f"  {category.name:<{width}}  {category.id:>3}  {kind}  {in_training[category.id]:>7} "
            f"{in_validation[category.id]:>7}  {pixels[category.id] / all_pixels:>12.2%}"
        )
    void_share = 1 - pixels.total() / all_pixels
    return [*lines, f"  {'void or crowd':<{width}}{void_share:>43.2%}"]


def _kind_notes(splits: list[Split]) -> list[str]:
    """Where the files do not say which classes are things, or were overruled."""
    guessed = set()
    for split in splits:
        is_stated = states_kinds(split.annotations.classes)
        for declared in split.annotations.classes:
            category = split.class_map.get(declared.id)
            if category and not (is_stated and declared.is_thing == category.is_thing):
                guessed.add(category)
    if not guessed:
        return []
    things = ", ".join(sorted(c.name for c in guessed if c.is_thing)) or "none"
    stuff = ", ".join(sorted(c.name for c in guessed if not c.is_thing)) or "none"
    return [
        f"taken for things, which are reported as obstacles: {things}; for stuff: {stuff}. "
        "The labels have no usable isthing for these; classes.things and classes.stuff change them"
    ]


def _class_notes(classes: tuple[Category, ...], taught: list[Category]) -> list[str]:
    notes = []
    if untaught := [category.name for category in classes if category not in taught]:
        notes.append(f"in the model, but without an example to train on: {', '.join(untaught)}")
    if not any(category.is_thing for category in classes):
        notes.append("warning: no class is a thing, so the model will never report an obstacle")
    water_id = id_of(WATER, classes)
    has_water = any(category.id == water_id for category in taught)
    others = [c.name for c in taught if c.id != water_id and sounds_like_water(c.name)]
    cure = "--set " + shlex.quote(f"classes.water={','.join(others) or 'NAME'}")
    if others and has_water:
        notes.append(f"warning: scans will not count {some_of(others)} as water, unless {cure}")
    elif others or water_id is None:
        notes.append(
            "warning: no label is named water, so the model will never give a scan of free water. "
            f"If the data set has another name for it, add {cure}"
        )
    elif not has_water:
        notes.append(
            "no label is named water, so scans rest on what the model knew of it. "
            f"If the data set has another name for it, scans will need {cure}"
        )
    if has_water and sum(not category.is_thing for category in taught) == 1:
        notes.append("warning: water is the only stuff labelled, so nothing teaches where it ends")
    return notes


def _label_notes(split: Split, pictures: list[PictureSurvey]) -> list[str]:
    notes = []
    if oddities := [picture.oddity for picture in pictures if picture.oddity]:
        notes.append(f"warning: {some_of(oddities)}")
    pairs = list(zip(split.entries, pictures, strict=True))
    segments = [segment for entry in split.entries for segment in entry.segments]
    only_crowds = {one.category_id for one in segments if one.is_crowd}
    only_crowds -= {one.category_id for one in segments if not one.is_crowd}
    if names := [category.name for category in split.classes if category.id in only_crowds]:
        notes.append(f"warning: only crowds (iscrowd), which teach nothing, of {some_of(names)}")
    if blank := [entry.picture.name for entry, picture in pairs if not picture.pixels]:
        notes.append(f"warning: every pixel is void or in a crowd in {some_of(blank)}")
    on_top = [entry.picture.name for entry, picture in pairs if picture.is_water_on_top]
    if len(on_top) > sum(picture.is_water_on_top is False for picture in pictures):
        notes.append(
            f"warning: water lies above the sky in {some_of(on_top)}: "
            "the class names may be in the wrong order, or the labels upside down"
        )
    fits = [picture.edge_fit for picture in pictures if picture.edge_fit is not None]
    if len(fits) >= _LEAST_PICTURES_TO_JUDGE and np.median(fits) < _LEAST_EDGE_FIT:
        worst, _ = min(pairs, key=lambda pair: pair[1].edge_fit or np.inf)
        notes.append(
            f"warning: the labels' borders do not follow edges in the pictures, as in "
            f"{worst.picture.name}: they may be turned, or belong to other pictures"
        )
    return notes


def _shape_notes(split: Split) -> list[str]:
    notes = []
    shapes = [(entry, shape) for entry in split.entries for shape in entry.shapes]
    if boxed := [entry.picture.name for entry, shape in shapes if not shape.is_outlined]:
        names = some_of(list(dict.fromkeys(boxed)))
        notes.append(f"{len(boxed)} box(es) without an outline teach nothing, in {names}")
    outlined = [shape for _, shape in shapes if shape.is_outlined]
    is_rectangle = [
        len(shape.polygons) == 1 and np.isin(shape.polygons[0], shape_box(shape)).all()
        for shape in outlined
    ]
    if outlined and all(is_rectangle):
        notes.append("warning: every outline is a box; pansr label --boxes finds the real ones")
    return notes


def _leak_notes(splits: list[Split]) -> list[str]:
    def identity(picture: Path) -> tuple[str, int]:
        return picture.name, picture.stat().st_size

    seen = {identity(entry.picture) for split in splits[:-1] for entry in split.entries}
    shared = [e.picture.name for e in splits[-1].entries if identity(e.picture) in seen]
    if shared:
        return [f"warning: the val figures will flatter, as train also has {some_of(shared)}"]
    return []


def _unused_export_notes(train: Path) -> list[str]:
    """A corrected export may have been unpacked into the set from which it was made."""
    if not train.is_dir() or not annotation_file(train):
        return []
    root = train.parent
    folders = [root, *(folder for folder in sorted(root.glob("[!.]*/")) if folder.is_dir())]
    for folder in folders:
        if not annotation_file(folder) and (files := export_files(folder)):
            file = next(iter(files.values()))[0]
            return [f"warning: the labels in {file} are not used; --data names the ones that are"]
    return []
