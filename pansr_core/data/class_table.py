"""From the classes that a file declares to those that labels and models use."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from pansr_core.data.class_names import find_class, is_void, name_key, sounds_like_stuff
from pansr_core.data.entry import Annotations, DeclaredClass
from pansr_core.errors import PansrError
from pansr_core.structures.classes import LARS_CLASSES, VOID_CLASS, Category

ClassMap = dict[int, Category]  # by the file's class ids; a class that it lacks is void

_LARS_BY_NAME = {name_key(category.name): category for category in LARS_CLASSES}
# These LaRS names are vague enough to be stuff in another data set.
_VAGUE_NAMES = ("animal", "float", "other")
_FIRST_ID_AFTER_LARS = 20


class WantedClass(NamedTuple):
    name: str
    is_thing: bool
    id: int | None = None  # the one that it would like


def in_model_order(classes: Iterable[Category]) -> tuple[Category, ...]:
    """Things first: for LaRS, the order of the published models."""
    return tuple(sorted(set(classes), key=lambda category: (not category.is_thing, category.id)))


def number_classes(wanted: Iterable[WantedClass]) -> dict[str, Category]:
    """By `name_key`. Of those with one name the first counts; of those with one id it keeps it."""
    distinct: dict[str, WantedClass] = {}
    for one in wanted:
        distinct.setdefault(name_key(one.name), one)
    _check_count(len(distinct))
    reserved = {one.id for one in distinct.values()}
    ids = [*range(_FIRST_ID_AFTER_LARS, VOID_CLASS), *range(1, _FIRST_ID_AFTER_LARS)]
    free_ids = (id for id in ids if id not in reserved)
    taken: set[int] = set()
    classes = {}
    for key, one in distinct.items():
        id = next(free_ids) if one.id is None or one.id in taken else one.id
        taken.add(id)
        classes[key] = Category(id=id, name=one.name, is_thing=one.is_thing)
    return classes


def states_kinds(declared: tuple[DeclaredClass, ...]) -> bool:
    """Whether `isthing` can be believed. Some tools write the same for every class."""
    return {one.is_thing for one in declared} == {True, False}


def map_classes(annotations: Annotations) -> ClassMap:
    """The file's own names, but in LaRS's spelling where they are LaRS's."""
    is_stated = states_kinds(annotations.classes)
    declared = [
        one._replace(is_thing=_is_thing(one, is_stated))
        for one in annotations.classes
        if not is_void(one.name)
    ]
    if annotations.has_own_ids:
        return _with_own_ids(declared)
    numbered = number_classes(map(_wanted_as_in_lars, declared))
    return {one.id: numbered[name_key(one.name)] for one in declared}


def map_classes_as_stated(declared: tuple[DeclaredClass, ...]) -> ClassMap:
    """The classes of a training state that does not list its own."""
    if {(one.id, one.is_thing) for one in declared} == {(c.id, c.is_thing) for c in LARS_CLASSES}:
        return {category.id: category for category in LARS_CLASSES}
    return _with_own_ids(list(declared))


def _is_thing(declared: DeclaredClass, is_stated: bool) -> bool:
    known = find_class(declared.name, LARS_CLASSES)
    if known and known.name not in _VAGUE_NAMES:
        return known.is_thing
    return bool(declared.is_thing) if is_stated else not sounds_like_stuff(declared.name)


def _wanted_as_in_lars(declared: DeclaredClass) -> WantedClass:
    spelt = _LARS_BY_NAME.get(name_key(declared.name))
    alike = find_class(declared.name, LARS_CLASSES)
    name = spelt.name if spelt else declared.name
    return WantedClass(name, bool(declared.is_thing), alike.id if alike else None)


def _with_own_ids(declared: list[DeclaredClass]) -> ClassMap:
    """Ours are the file's, but for mmdet's renumbered LaRS and ids that do not fit a byte."""
    _check_count(len(declared))
    lars = {}
    for one in declared:
        known = _LARS_BY_NAME.get(name_key(one.name))
        if known and known.is_thing == one.is_thing:
            lars[one.id] = known
    is_renumbered_lars = len(lars) == len(declared) and set(lars.values()) == set(LARS_CLASSES)
    classes = {id: known for id, known in lars.items() if known.id == id or is_renumbered_lars}
    given_ids = {one.id for one in declared}
    free_ids = itertools.filterfalse(given_ids.__contains__, itertools.count(1))
    for one in sorted(declared):
        if one.id not in classes:
            # 0 and 255 are void in label images.
            id = one.id if 0 < one.id < VOID_CLASS else next(free_ids)
            classes[one.id] = Category(id=id, name=one.name, is_thing=bool(one.is_thing))
    return classes


def _check_count(count: int) -> None:
    if count >= VOID_CLASS:
        raise PansrError(f"there are {count} classes, too many for 8-bit label images")
