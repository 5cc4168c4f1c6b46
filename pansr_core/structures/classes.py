"""What a model can tell apart, and how label images number it."""

import re

from pydantic import Field

from pansr_core.support.settings import Settings

VOID_CLASS = 255
VOID_SEGMENT = 65535
FIRST_OBSTACLE_SEGMENT = 1000


class Category(Settings):
    """One class, under its data set's id. Things are counted one by one; stuff is not."""

    id: int = Field(ge=0, lt=VOID_CLASS)
    name: str
    is_thing: bool


STATIC_OBSTACLE = Category(id=1, name="static obstacle", is_thing=False)
WATER = Category(id=3, name="water", is_thing=False)
SKY = Category(id=5, name="sky", is_thing=False)
BOAT = Category(id=11, name="boat/ship", is_thing=True)
BUOY = Category(id=14, name="buoy", is_thing=True)

# In the order of the published logits 1 to 11. Logit 0 is never a class.
LARS_CLASSES = (
    BOAT,
    Category(id=12, name="row boat", is_thing=True),
    Category(id=13, name="paddle board", is_thing=True),
    BUOY,
    Category(id=15, name="swimmer", is_thing=True),
    Category(id=16, name="animal", is_thing=True),
    Category(id=17, name="float", is_thing=True),
    Category(id=19, name="other", is_thing=True),
    STATIC_OBSTACLE,
    WATER,
    SKY,
)


def name_key(name: str) -> str:
    """The same for one class as different data sets spell it: Row boats, row_boat, row-boat."""
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip().removesuffix("s")


def names_a_buoy(name: str) -> bool:
    """Such as `Buoys` or `red_buoy`."""
    return name_key(name).rpartition(" ")[2] == BUOY.name


def id_of(wanted: Category, classes: tuple[Category, ...]) -> int | None:
    """Of the class with that name, whatever a data set numbers it."""
    return next((c.id for c in classes if c.name.lower() == wanted.name), None)


def has_lars_stuff(classes: tuple[Category, ...]) -> bool:
    return {STATIC_OBSTACLE, WATER, SKY} <= set(classes)


# Under their official label ids.
CITYSCAPES_CLASSES = tuple(
    Category(id=id, name=name, is_thing=id >= 24)
    for id, name in {
        24: "person", 25: "rider", 26: "car", 27: "truck", 28: "bus", 31: "train",
        32: "motorcycle", 33: "bicycle", 7: "road", 8: "sidewalk", 11: "building", 12: "wall",
        13: "fence", 17: "pole", 19: "traffic light", 20: "traffic sign", 21: "vegetation",
        22: "terrain", 23: "sky",
    }.items()
)  # fmt: skip
