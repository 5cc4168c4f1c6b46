"""What a model can tell apart, and how label images number it."""

from pydantic import Field

from pansr_core.settings import Settings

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


def has_lars_stuff(classes: tuple[Category, ...]) -> bool:
    return {STATIC_OBSTACLE, WATER, SKY} <= set(classes)
