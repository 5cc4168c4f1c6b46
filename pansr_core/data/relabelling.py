"""Puts a data set's labels under other classes, such as a model's."""

import numpy as np

from pansr_core.data.class_names import find_class, find_nearest_class, name_key
from pansr_core.data.class_table import ClassMap, WantedClass, number_classes
from pansr_core.data.entry import Entry
from pansr_core.structures.classes import VOID_CLASS, Category
from pansr_core.structures.label_images import look_up
from pansr_core.structures.labels import Labels, Segment, lars_segment


def relabelled(entry: Entry, class_map: ClassMap) -> Entry:
    """Its `segments` then say which classes it has, whether it has a mask or shapes."""
    if not entry.shapes:
        return entry._replace(segments=relabelled_segments(entry.segments, class_map))
    shapes = []
    segments = []
    for shape in entry.shapes:
        category = class_map.get(shape.category_id)
        shapes.append(shape._replace(category_id=category.id if category else VOID_CLASS))
        if category and shape.is_outlined:
            segments.append(lars_segment(category.id)._replace(is_crowd=shape.is_crowd))
    return entry._replace(shapes=tuple(shapes), segments=tuple(segments))


def relabelled_segments(segments: tuple[Segment, ...], class_map: ClassMap) -> tuple[Segment, ...]:
    return tuple(
        segment._replace(category_id=class_map[segment.category_id].id)
        for segment in segments
        if segment.category_id in class_map
    )


def merged_stuff(labels: Labels, classes: tuple[Category, ...]) -> Labels:
    """With one segment for each stuff class: tools write one for each stroke."""
    stuff_ids = {category.id for category in classes if not category.is_thing}
    stuff_numbers: dict[int, int] = {}
    segments: list[Segment] = []
    table = [0]
    for segment in labels.segments:
        number = len(segments) + 1
        if segment.category_id in stuff_ids and not segment.is_crowd:
            number = stuff_numbers.setdefault(segment.category_id, number)
        if number > len(segments):
            segments.append(segment)
        table.append(number)
    if len(segments) == len(labels.segments):
        return labels
    return Labels(look_up(np.array(table, np.uint16), labels.indices), tuple(segments))


def map_to_model(class_map: ClassMap, model: tuple[Category, ...], has_own_ids: bool) -> ClassMap:
    """Each class as the model's of that name. One that the model lacks gets an id of its own."""
    named = {find_class(category.name, model) for category in class_map.values()}
    unnamed = {(other.id, other.is_thing): other for other in model if other not in named}
    same_ids = {(category.id, category.is_thing) for category in class_map.values()}
    # With all of the model's ids, it is the model's data set under other names.
    is_same_set = has_own_ids and unnamed.keys() <= same_ids
    matched = {}
    for file_id, category in class_map.items():
        found = find_class(category.name, model)
        if not found and is_same_set:
            found = unnamed.get((category.id, category.is_thing))
        matched[file_id] = found or find_nearest_class(category, model) or category
    wanted = [WantedClass(c.name, c.is_thing, c.id) for c in (*model, *matched.values())]
    numbered = number_classes(wanted)
    return {
        file_id: category if category in model else numbered[name_key(category.name)]
        for file_id, category in matched.items()
    }
