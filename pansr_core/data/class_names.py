"""What the name of a class says about it, however a data set spells it."""

from collections.abc import Iterable

from pansr_core.structures.classes import BOAT, STATIC_OBSTACLE, WATER, Category, name_key


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(name_key, names.split(",")))


_SYNONYMS = {
    **dict.fromkeys(_keys("boat, ship, vessel"), BOAT.name),
    **dict.fromkeys(_keys("rowboat, rowing boat"), "row boat"),
    **dict.fromkeys(_keys("paddleboard"), "paddle board"),
    **dict.fromkeys(_keys("shore, shoreline, land, coast"), STATIC_OBSTACLE.name),
}
_WATERS = _keys("water, sea, ocean, river, lake, pond, canal, waterway, water surface, water body")
_STUFF = _WATERS | _keys(
    "sky, skies, cloud, background, static obstacle, shore, shoreline, land, coast, coastline, "
    "bank, riverbank, beach, sand, ground, terrain, vegetation, tree, grass, forest, reeds, "
    "mountain, rock, building, wall, fence, quay, pier, dock, jetty, breakwater, bridge, road, "
    "sidewalk, ice, snow, non water, not water"
)
_VOID = _keys("void, ignore, ignored, unlabelled, unlabeled")


def _last_word(name: str) -> str:
    """Which says what a `red buoy` or `calm water` is."""
    return name_key(name).rpartition(" ")[2]


def _meaning(name: str) -> str:
    key = name_key(name)
    return _SYNONYMS.get(key, key)


def find_class(name: str, classes: Iterable[Category]) -> Category | None:
    """The class of that name, or else one whose name means the same, as `boat/ship` for `boat`."""
    alike = [category for category in classes if _meaning(category.name) == _meaning(name)]
    exact = [category for category in alike if name_key(category.name) == name_key(name)]
    return next(iter(exact + alike), None)


def find_nearest_class(category: Category, classes: Iterable[Category]) -> Category | None:
    """The same class, or else a wider one: `buoy` for `red buoy`, and `water` for `sea`."""
    same_kind = [other for other in classes if other.is_thing == category.is_thing]
    if found := find_class(category.name, same_kind):
        return found
    if category.is_thing:
        return find_class(_last_word(category.name), same_kind)
    return find_class(WATER.name, same_kind) if sounds_like_water(category.name) else None


def is_water(name: str) -> bool:
    return name_key(name) == WATER.name


def sounds_like_water(name: str) -> bool:
    is_negated = name_key(name).startswith(("no ", "non ", "not "))
    return not is_negated and bool({name_key(name), _last_word(name)} & _WATERS)


def sounds_like_stuff(name: str) -> bool:
    """Any other name is taken for a thing, so that it is reported as an obstacle."""
    return bool({name_key(name), _last_word(name)} & _STUFF)


def is_void(name: str) -> bool:
    return name_key(name) in _VOID
