"""Boats and buoys, built from convex parts."""

import numpy as np

from pansr_core.simulation.scene import Colour, Part

_GLASS = (30, 38, 48)
_WHITE = (232, 232, 228)


def _block(
    x: tuple[float, float],
    half_width: float,
    z: tuple[float, float],
    colour: Colour,
    rake: float = 0,
) -> Part:
    """A box whose front leans back by `rake`."""
    profile = [(x[0], z[0]), (x[1], z[0]), (x[0], z[1]), (x[1] - rake, z[1])]
    corners = [(along, side * half_width, up) for along, up in profile for side in (-1, 1)]
    return Part(np.array(corners), colour)


def _turned(profile: list[tuple[float, float]], colour: Colour) -> Part:
    """(radius, height) pairs, turned about the upright axis."""
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    corners = [
        (radius * np.cos(angle), radius * np.sin(angle), height)
        for radius, height in profile
        for angle in angles
    ]
    return Part(np.array(corners), colour)


def _cabin(deck: int) -> list[Part]:
    """Each deck's is smaller than the one below."""
    floor = 0.11 + 0.1 * deck
    half_width = 0.11 - 0.02 * deck
    back = -0.3 + 0.07 * deck
    front = 0.2 - 0.14 * deck
    parts = [_block((back, front), half_width, (floor, floor + 0.1), _WHITE, rake=0.05)]
    for start in np.arange(back + 0.02, front - 0.08, 0.11):
        pane = (start, start + 0.085)
        parts.append(_block(pane, half_width + 0.002, (floor + 0.04, floor + 0.08), _GLASS))
    windscreen = (floor + 0.045, floor + 0.085)
    parts.append(
        _block((back - 0.002, front - 0.018), half_width * 0.8, windscreen, _GLASS, rake=0.02)
    )
    return parts


def boat(
    length_m: float,
    hull: Colour = _WHITE,
    trim: Colour = (30, 50, 110),
    decks: int = 1,
    has_mast: bool = False,
) -> tuple[Part, ...]:
    """The bow points along x. The shape is laid out in units of the length."""
    outline = np.array([(-0.5, 0.14), (0.0, 0.17), (0.3, 0.12), (0.5, 0.0)])
    outline = np.vstack([outline, outline[:-1] * (1, -1)])

    def ring(share: float, height: float) -> np.ndarray:
        """The hull's outline at one height, which rises towards the bow."""
        sheer = height * (1 + 0.5 * np.maximum(outline[:, 0], 0))
        return np.column_stack([outline * share, sheer])

    parts = [
        Part(np.vstack([ring(0.88, 0), ring(0.91, 0.025)]), trim),
        Part(np.vstack([ring(0.91, 0.025), ring(1, 0.11)]), hull),
    ]
    for deck in range(decks):
        parts += _cabin(deck)
    if has_mast:
        parts.append(_block((0.04, 0.06), 0.01, (0.1, 0.9), (200, 200, 200)))
    return tuple(Part(part.corners_m * length_m, part.colour) for part in parts)


def buoy(height_m: float, colour: Colour = (215, 45, 35), kind: str = "cone") -> tuple[Part, ...]:
    """`kind` is cone, can, ball or pillar."""
    profiles: dict[str, list[list[tuple[float, float]]]] = {
        "cone": [[(0.4, 0), (0.4, 0.2), (0.05, 1)]],
        "can": [[(0.33, 0), (0.33, 1)]],
        "ball": [[(0.45, 0), (0.6, 0.35), (0.5, 0.75), (0.2, 1)]],
        "pillar": [[(0.3, 0), (0.3, 0.2)], [(0.15, 0.2), (0.06, 1)]],
    }
    parts = (_turned(profile, colour) for profile in profiles[kind])
    return tuple(Part(part.corners_m * height_m, colour) for part in parts)
