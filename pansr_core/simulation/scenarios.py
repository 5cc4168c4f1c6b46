"""The demo's voyage, and random scenes for training and tests."""

import numpy as np
from numpy.random import Generator

from pansr_core.simulation.boat import Boat
from pansr_core.simulation.chance import log_uniform
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Body, Camera, Colour, Scene, Shore, Weather
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY
from pansr_core.structures.labels import LabelledFrame

_BUOY_COLOURS = ((215, 45, 35), (30, 140, 70), (235, 200, 40), (240, 120, 30), (230, 230, 230))

HARBOUR = Scene(
    bodies=(
        Body(BOAT, boat(11, decks=2), (44, 13), heading_rad=-1.3, velocity_mps=(0.3, -1.1)),
        Body(BOAT, boat(8, hull=(40, 60, 120), has_mast=True), (48, -17), heading_rad=2.2),
        Body(BUOY, buoy(1.3), (24, -3.5)),
        Body(BUOY, buoy(1.2, _BUOY_COLOURS[1], "can"), (22, 7.5)),
    ),
    shores=(
        Shore((260, 330), (420, -120), 45),
        Shore((90, -45), (70, -120), 3, (130, 125, 118), 0),
    ),
)


def harbour_boat(time_s: float) -> Boat:
    """The own boat, which enters HARBOUR at 1.5 m/s."""
    return Boat(time_s, (1.5 * time_s, 0), rocking_rad=0.035)


def harbour_frame(time_s: float = 0, width: int = 640, height: int = 480) -> LabelledFrame:
    return render(HARBOUR, harbour_boat(time_s).camera(width, height), time_s)


def random_frame(seed: int, width: int = 512, height: int = 384) -> LabelledFrame:
    random = np.random.default_rng(seed)
    camera = Camera(
        width,
        height,
        field_of_view_rad=np.radians(random.uniform(50, 95)),
        position_m=(0, 0, log_uniform(random, 0.7, 4)),
        roll_rad=random.normal(0, 0.07),
        pitch_rad=random.normal(0.02, 0.09),
    )
    shores = tuple(_random_shore(random) for _ in range(random.integers(3)))
    bodies = tuple(_random_body(random, camera) for _ in range(random.integers(7)))
    return render(Scene(bodies, shores, _random_weather(random, seed)), camera)


def _random_shore(random: Generator) -> Shore:
    range_m = log_uniform(random, 70, 900)
    bearing_rad = random.normal(0, 0.5)
    reach_rad = random.uniform(0.2, 1.1)
    if random.random() < 0.25:  # a quay
        colour = _colour_near(random, (125, 120, 115), 12)
        height_m = range_m * log_uniform(random, 0.01, 0.04)
        roughness = 0.0
    else:
        colour = _colour_near(random, (70, 85, 60), 14)
        height_m = range_m * log_uniform(random, 0.03, 0.25)
        roughness = 0.9
    start_m = _position_m(range_m * log_uniform(random, 0.9, 2), bearing_rad + reach_rad)
    end_m = _position_m(range_m * log_uniform(random, 0.9, 2), bearing_rad - reach_rad)
    return Shore(start_m, end_m, height_m, colour, roughness)


def _random_body(random: Generator, camera: Camera) -> Body:
    if random.random() < 0.55:
        category = BOAT
        length_m = log_uniform(random, 4, 16)
        if random.random() < 0.6:
            hull = _colour_near(random, (225, 225, 222), 12)
        else:
            hull = _colour_near(random, (80, 80, 95), 55)
        trim = _colour_near(random, (60, 60, 80), 40)
        decks = int(random.integers(3))
        parts = boat(length_m, hull, trim, decks, has_mast=random.random() < 0.3)
        range_m = length_m * log_uniform(random, 1.3, 16)
    else:
        category = BUOY
        height_m = log_uniform(random, 0.4, 2)
        colour = _colour_near(random, _BUOY_COLOURS[random.integers(5)], 20)
        parts = buoy(height_m, colour, str(random.choice(["cone", "can", "ball", "pillar"])))
        range_m = height_m * log_uniform(random, 7, 70)
    bearing_rad = random.uniform(-0.55, 0.55) * camera.field_of_view_rad
    heading_rad = random.uniform(0, 2 * np.pi)
    return Body(category, parts, _position_m(range_m, bearing_rad), heading_rad)


def _random_weather(random: Generator, seed: int) -> Weather:
    is_blue = random.random() < 0.6
    zenith = _colour_near(random, (95, 135, 190) if is_blue else (140, 145, 155), 15)
    is_day = random.random() < 0.8
    horizon = _colour_near(random, (205, 210, 218) if is_day else (215, 170, 145), 10)
    return Weather(
        zenith,
        horizon,
        deep_water=_colour_near(random, (35, 65, 75), 14),
        clouds=random.random(),
        waves=random.uniform(0.1, 1),
        visibility_m=log_uniform(random, 700, 8000),
        sun_bearing_rad=random.uniform(0, 2 * np.pi),
        seed=seed,
    )


def _colour_near(random: Generator, colour: Colour, deviation: float) -> Colour:
    red, green, blue = np.clip(colour + random.normal(0, deviation, 3), 0, 255)
    return red, green, blue


def _position_m(range_m: float, bearing_rad: float) -> tuple[float, float]:
    return range_m * np.cos(bearing_rad), range_m * np.sin(bearing_rad)
