"""The demo's voyage, and random scenes for training and tests."""

import numpy as np

from pansr_core.simulation.boat import Boat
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

    def between(low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    def near(colour: Colour, spread: float) -> Colour:
        red, green, blue = np.clip(colour + random.normal(0, spread, 3), 0, 255)
        return red, green, blue

    def place(range_m: float, bearing_rad: float) -> tuple[float, float]:
        return range_m * np.cos(bearing_rad), range_m * np.sin(bearing_rad)

    camera = Camera(
        width, height, np.radians(random.uniform(50, 95)), (0, 0, between(0.7, 4)),
        roll_rad=random.normal(0, 0.07), pitch_rad=random.normal(0.02, 0.09),
    )  # fmt: skip
    shores = []
    for _ in range(random.integers(3)):
        range_m = between(70, 900)
        bearing = random.normal(0, 0.5)
        span = random.uniform(0.2, 1.1)
        ends = (place(range_m * between(0.9, 2), bearing + side * span) for side in (1, -1))
        is_quay = random.random() < 0.25
        look = (near((125, 120, 115), 12), 0) if is_quay else (near((70, 85, 60), 14), 0.9)
        tall = range_m * (between(0.01, 0.04) if is_quay else between(0.03, 0.25))
        shores.append(Shore(next(ends), next(ends), tall, *look))

    bodies = []
    for _ in range(random.integers(7)):
        if random.random() < 0.55:
            length = between(4, 16)
            hull = near((225, 225, 222), 12) if random.random() < 0.6 else near((80, 80, 95), 55)
            parts = boat(
                length, hull, near((60, 60, 80), 40), int(random.integers(3)), random.random() < 0.3
            )
            category = BOAT
            range_m = length * between(1.3, 16)
        else:
            tall = between(0.4, 2)
            colour = near(_BUOY_COLOURS[random.integers(5)], 20)
            parts = buoy(tall, colour, str(random.choice(["cone", "can", "ball", "pillar"])))
            category = BUOY
            range_m = tall * between(7, 70)
        position = place(range_m, random.uniform(-0.55, 0.55) * camera.field_of_view_rad)
        bodies.append(Body(category, parts, position, random.uniform(0, 2 * np.pi)))

    weather = Weather(
        zenith=near((95, 135, 190) if random.random() < 0.6 else (140, 145, 155), 15),
        horizon=near((205, 210, 218) if random.random() < 0.8 else (215, 170, 145), 10),
        deep_water=near((35, 65, 75), 14),
        clouds=random.random(),
        waves=random.uniform(0.1, 1),
        visibility_m=between(700, 8000),
        sun_bearing_rad=random.uniform(0, 2 * np.pi),
        seed=seed,
    )
    return render(Scene(tuple(bodies), tuple(shores), weather), camera)
