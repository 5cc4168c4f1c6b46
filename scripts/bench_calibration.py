"""Measures `pansr calibrate` against the truth: in the simulator, and on warped photographs.

    python scripts/bench_calibration.py [--model lite] [--split LARS_SPLIT] [--bags FOLDER]

The photographs are those of a labelled split whose waterline is straight. That line is taken to be
the horizon. Bags that are in FOLDER already are used again.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pansr_core.bags.reader import open_bag
from pansr_core.bags.topics import Topics
from pansr_core.calibration.boat import calibrate_boat, choose_span
from pansr_core.calibration.inputs import find_inputs
from pansr_core.calibration.rays import rpy_of, unit
from pansr_core.calibration.report import CameraReport
from pansr_core.inference.predictor import Predictor
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, levelling
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Body, Camera, Scene, Shore, Weather
from pansr_core.simulation.shapes import buoy
from pansr_core.structures.classes import BUOY
from pansr_core.support.pictures import read_picture

sys.path.append(str(Path(__file__).parents[1] / "test" / "helpers"))
from calibration_trips import BOW, Eye, Trip, simulated, warped, write_trip

Case = tuple[str, Any, Callable[..., Any]]  # its name, its Trip, and what a camera sees
BUOYS = (
    Body(BUOY, buoy(1.2), (30, -6)),
    Body(BUOY, buoy(1.1, (30, 140, 70), "can"), (46, 7)),
)
SCENES = {
    "open sea": Scene(BUOYS),
    "clear sky": Scene(BUOYS, weather=Weather(clouds=0, seed=1)),
    "harbour": HARBOUR,
    "shore at 1500 m": Scene(BUOYS, (Shore((1500, 3000), (1500, -3000), 90),), Weather(seed=2)),
    "shore at 300 m": Scene(BUOYS, (Shore((300, 700), (340, -700), 22),), Weather(seed=3)),
    "shore at 90 m": Scene(BUOYS, (Shore((90, 300), (90, -300), 8),), Weather(seed=4)),
}
LARS_WATER = 1


def random_trip(seed: int, **settings: Any) -> Any:
    """The mount on /tf_static is up to 4° and a quarter of its height off."""
    random = np.random.default_rng(seed)
    rpy_deg = random.uniform((-3, 0, -4), (3, 5, 4))
    height_m = random.uniform(1.2, 2.4)
    eye = Eye(
        rpy_deg=tuple(rpy_deg),
        xyz_m=(0.5, 0, height_m),
        tf_rpy_deg=tuple(rpy_deg + random.uniform(-4, 4, 3)),
        tf_height_m=height_m * random.uniform(0.75, 1.25),
        offset_s=random.uniform(-0.5, 0.3),
        hulls=(BOW,) if seed % 3 else (),
    )
    return Trip((eye,), pixel_noise=3, imu_noise_deg=0.15, seed=seed, **settings)


def simulator_cases() -> Iterator[Case]:
    for seed, (name, scene) in enumerate(SCENES.items()):
        yield name, random_trip(seed, seconds=25, size=(512, 384)), simulated(scene)


def photograph_cases(split: Path, count: int) -> Iterator[Case]:
    photographs = []
    for path in sorted((split / "images").iterdir()):
        labels = read_picture(split / "semantic_masks" / f"{path.stem}.png", mode="L")
        if photographer := camera_by_waterline(labels == LARS_WATER):
            photographs.append((path, photographer))
    for seed, place in enumerate(np.linspace(0, len(photographs) - 1, count).astype(int), 100):
        path, photographer = photographs[place]
        trip = random_trip(
            seed, seconds=20, rate_hz=10, size=(480, 320), field_of_view_deg=50, has_odometry=False
        )
        yield path.stem, trip, warped(read_picture(path), photographer)


def camera_by_waterline(is_water: np.ndarray) -> Camera | None:
    """A camera of 70° whose horizon is the labelled waterline, if that is straight."""
    height, width = is_water.shape
    columns = np.arange(width)
    rows = is_water.argmax(0) - 0.5
    line = np.polyfit(columns, rows, 1)
    if np.percentile(np.abs(np.polyval(line, columns) - rows), 90) > width / 300:
        return None
    if not 0.35 < np.mean(rows) / height < 0.65:
        return None
    in_view = slice(width // 6, -width // 6)  # of a camera of 50°
    line = np.polyfit(columns[in_view], rows[in_view], 1)
    camera = Camera(width, height)
    ends = (
        np.array([[x, np.polyval(line, x), 1] for x in (0, width)]) @ np.linalg.inv(camera.matrix).T
    )
    roll, pitch, _ = rpy_of(levelling(OPTICAL_TO_BODY @ unit(np.cross(ends[1], ends[0]))))
    return Camera(width, height, roll_rad=roll, pitch_rad=pitch)


def errors_of(camera: CameraReport, trip: Any) -> dict[str, tuple[float, float]]:
    """The error and the stated uncertainty of each value that was determined."""
    (eye,) = trip.eyes
    truths = (*eye.rpy_deg, eye.offset_s, eye.xyz_m[2])
    scales = (1, 1, 1, 1000, 100 / eye.xyz_m[2])
    names = ("roll °", "pitch °", "yaw °", "offset ms", "height %")
    return {
        name: ((finding.estimate.value - truth) * scale, finding.estimate.uncertainty * scale)
        for name, finding, truth, scale in zip(names, camera.findings, truths, scales, strict=True)
        if finding.estimate
    }


def mask_figures(camera: CameraReport, trip: Any) -> tuple[float, float]:
    """The percentages of the own boat that the mask covers, and of the picture that it hides."""
    true = trip.eyes[0].mask(trip.size)
    found = np.zeros_like(true)
    if camera.mask.mask is not None:
        found = cv2.resize(camera.mask.mask.astype(np.uint8), trip.size).view(bool)
    return 100 * found[true].mean() if true.any() else np.nan, 100 * np.mean(found & ~true)


def measure(title: str, cases: Iterator[Case], predictor: Predictor, folder: Path) -> None:
    print(f"\n{title}: error ± stated uncertainty")
    errors: dict[str, list[tuple[float, float]]] = {}
    for name, trip, look in cases:
        path = folder / name.replace(" ", "_")
        if not path.exists():
            write_trip(path, trip, look)
        started_s = time.process_time()
        with open_bag(path) as bag:
            inputs = find_inputs(bag.kinds, {}, Topics(), print)
            span, _ = choose_span(bag, 0, None)
            (camera,) = calibrate_boat(bag, inputs, predictor, span, {}, folder / "b.yaml").cameras
        spent_s = time.process_time() - started_s
        found = errors_of(camera, trip)
        for value, pair in found.items():
            errors.setdefault(value, []).append(pair)
        figures = ", ".join(f"{value} {e:+.2f} ± {u:.2f}" for value, (e, u) in found.items())
        covered, hidden = mask_figures(camera, trip)
        print(f"{name}: {figures}; mask {covered:.1f} %, excess {hidden:.2f} %; {spent_s:.1f} s")
    for value, pairs in errors.items():
        sizes, uncertainties = np.abs(pairs).T
        print(
            f"{value}: determined {len(sizes)}, median {np.median(sizes):.2f}, "
            f"largest {sizes.max():.2f}, median stated {np.median(uncertainties):.2f}, "
            f"within stated {np.count_nonzero(sizes <= uncertainties)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="lite")
    parser.add_argument("--split", type=Path)
    parser.add_argument("--photographs", type=int, default=12)
    parser.add_argument("--bags", type=Path)
    options = parser.parse_args()
    predictor = Predictor.load(options.model)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.bags or Path(scratch)
        measure("simulator", simulator_cases(), predictor, folder)
        if options.split:
            cases = photograph_cases(options.split, options.photographs)
            measure("photographs", cases, predictor, folder)


if __name__ == "__main__":
    main()
