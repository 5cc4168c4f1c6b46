"""How each buoy colour is drawn and named."""

from pansr_core.navigation.colour.classifier import NAMES, UNKNOWN
from pansr_core.structures.segmentation import Obstacle

PAINTS_RGB = {
    "red": (255, 30, 30),
    "orange": (255, 140, 0),
    "yellow": (255, 230, 0),
    "green": (0, 200, 60),
    "blue": (30, 80, 255),
    "black": (15, 15, 15),
    "white": (255, 255, 255),
    UNKNOWN: (150, 150, 150),
}


def coloured_name(obstacle: Obstacle, colour: str) -> str:
    """Such as `red buoy`; without a known colour, the class's name alone."""
    return f"{colour} {obstacle.category.name}" if colour in NAMES else obstacle.category.name
