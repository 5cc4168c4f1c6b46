"""Chooses the classes of the model to be trained, and puts every split's labels under them."""

from pansr_core.data.class_names import find_class, find_nearest_class, is_void, is_water, name_key
from pansr_core.data.class_table import (
    WantedClass,
    in_model_order,
    map_classes_as_stated,
    number_classes,
    states_kinds,
)
from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.structures.classes import BUOY, LARS_CLASSES, WATER, Category
from pansr_core.support.settings import unknown_name
from pansr_core.training.class_config import Classes
from pansr_core.training.recipe import Recipe


def plan_classes(
    splits: list[Split], config: Classes, start: tuple[Category, ...] = ()
) -> tuple[Category, ...]:
    """Those of all the splits, joined by name, and the others of the model to `start` from."""
    _check_names(splits, config)
    by_split = [_wanted_classes(split, config, start) for split in splits]
    wanted = [one for classes in by_split for one in classes.values()]
    if config.keep:
        replaced = {find_class(one.name, start) for one in wanted}
        wanted += [WantedClass(c.name, c.is_thing, c.id) for c in start if c not in replaced]
    numbered = number_classes(wanted)
    if not numbered:
        raise PansrError(f"{splits[0].path} has no class that is not void")
    classes = in_model_order(numbered.values())
    for split, its in zip(splits, by_split, strict=True):
        split.use_classes({id: numbered[name_key(one.name)] for id, one in its.items()}, classes)
    return classes


def resume_classes(
    splits: list[Split], config: Classes, stored: list[dict] | None
) -> tuple[Category, ...]:
    """Those with which the run began. A state that lists none has its data set's, as stated."""
    if stored is None:
        for split in splits:
            split.use_classes(map_classes_as_stated(split.annotations.classes))
        classes = splits[0].classes
        foreign = [c.name for split in splits for c in set(split.classes) ^ set(classes)]
    else:
        classes = tuple(Category.parse(values, "the training state") for values in stored)
        by_name = {name_key(category.name): category for category in classes}
        foreign = []
        for split in splits:
            class_map = {}
            for id, one in _wanted_classes(split, config, classes).items():
                if category := by_name.get(name_key(one.name)):
                    class_map[id] = category
                else:
                    foreign.append(one.name)
            split.use_classes(class_map, classes)
    if foreign:
        raise PansrError(
            f"the data and the stored run differ in the classes {', '.join(sorted(set(foreign)))}: "
            "resume it with its own data, or choose another --out"
        )
    return classes


def fitted_to_classes(recipe: Recipe, classes: tuple[Category, ...]) -> Recipe:
    """Drawn buoys are labelled `buoy`, which would contradict a class such as `red buoy`."""
    buoy_classes = [category for category in classes if find_nearest_class(category, [BUOY])]
    if len(buoy_classes) < 2 or not recipe.data.copy_paste:
        return recipe
    copy_paste = recipe.data.copy_paste.model_copy(update={"buoy_share": 0})
    data = recipe.data.model_copy(update={"copy_paste": copy_paste})
    return recipe.model_copy(update={"data": data})


def _wanted_classes(
    split: Split, config: Classes, start: tuple[Category, ...]
) -> dict[int, WantedClass]:
    """By the file's ids, without those that are to be void."""
    new_names = {name_key(old): new for old, new in config.rename.items()}
    new_names |= {name_key(name): WATER.name for name in config.water}
    kinds = {name_key(name): False for name in config.stuff}
    kinds |= {name_key(name): True for name in config.things}
    is_guessed = not states_kinds(split.annotations.classes)
    wanted = {}
    for file_id, category in split.class_map.items():
        old_key = name_key(category.name)
        name = new_names.get(old_key, category.name)
        if is_void(name):
            continue
        known = find_class(name, start) or find_class(name, LARS_CLASSES)
        is_thing = category.is_thing
        if known and (is_guessed or old_key in new_names):
            is_thing = known.is_thing
        is_thing = kinds.get(old_key, kinds.get(name_key(name), is_thing))
        id = known.id if known else None
        if split.annotations.has_own_ids:
            id = category.id
        if is_water(name):  # navigation looks for exactly this
            name = WATER.name if name.lower() != WATER.name else name
            is_thing = False
        wanted[file_id] = WantedClass(name, is_thing, id)
    return wanted


def _check_names(splits: list[Split], config: Classes) -> None:
    names = sorted({one.name for split in splits for one in split.annotations.classes})
    keys = {name_key(name) for name in (*names, *config.rename.values())}
    for setting in ("water", "rename", "things", "stuff"):
        for name in getattr(config, setting):
            if name_key(name) not in keys:
                raise PansrError(f"classes.{setting}: {unknown_name(name, names)}")
