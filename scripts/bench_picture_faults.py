"""Injects faults into pictures, and counts how often the scan calls a near obstacle free water.

Each picture is taken to come from a camera 2 m up, with 70° of view and the horizon at the top of
the water. The truth is what the same model finds in the clean picture. Only the picture checks
take part: the attitude is not checked, and nothing is remembered in a map.
"""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from pansr_core.inference.predictor import Predictor
from pansr_core.navigation.scanner import CheckedScan, Scanner
from pansr_core.navigation.scans.free_water import BEAMS, beam_of
from pansr_core.simulation.fixed_camera import FixedCamera
from pansr_core.simulation.picture_faults import HELD_OUT_FAULTS, PICTURE_FAULTS
from pansr_core.simulation.scenarios import harbour_frame, random_frame
from pansr_core.structures.classes import WATER
from pansr_core.structures.segmentation import Obstacle, Segmentation, Segmenter
from pansr_core.support.pictures import read_picture

_NEAR_M = 40
_LEAST_CONFIDENCE = 0.5
_FRAME_S = 0.1
_FIRST_UNFITTED_SEED = 1000
_COLUMNS = ("unchecked", "from the first frame", "after a clean frame")

Frame = tuple[np.ndarray, Segmentation]


class Source(NamedTuple):
    name: str
    pictures: Iterator[np.ndarray]
    is_sequence: bool


class Target(NamedTuple):
    at_xy: tuple[float, float]
    beam: int
    range_m: float


def cached(predictor: Predictor, folder: Path) -> Segmenter:
    folder.mkdir(parents=True, exist_ok=True)
    classes = tuple(predictor.card.classes)
    categories = {category.id: category for category in classes}

    def segment(rgb: np.ndarray) -> Segmentation:
        path = folder / f"{hashlib.sha1(rgb.tobytes()).hexdigest()}.npz"
        if not path.exists():
            found = predictor(rgb)
            rows = [
                (o.segment_id, o.category.id, o.confidence, *o.box_xyxy) for o in found.obstacles
            ]
            np.savez_compressed(path, panoptic=found.panoptic, obstacles=rows)
        with np.load(path) as stored:
            obstacles = [
                Obstacle(int(row[0]), categories[row[1]], row[2], tuple(row[3:]), 0, (0, 0))
                for row in stored["obstacles"]
            ]
            return Segmentation(stored["panoptic"], tuple(obstacles), classes)

    return segment


def camera_for(segmentation: Segmentation) -> FixedCamera | None:
    is_water = segmentation.panoptic == WATER.id
    water_rows = np.flatnonzero(is_water.mean(1) > 0.1)
    return FixedCamera(is_water.shape, water_rows[0] - 1) if len(water_rows) else None


def nearest_target(camera: FixedCamera, segmentation: Segmentation) -> Target | None:
    measurements, ranges_m = camera.measure(segmentation)
    targets = []
    for number, obstacle in enumerate(segmentation.obstacles):
        is_sure = obstacle.confidence > _LEAST_CONFIDENCE and not measurements.is_cut[number]
        if is_sure and ranges_m[number] < _NEAR_M:
            left, top, right, bottom = obstacle.box_xyxy
            at_xy = ((left + right) / 2, (top + 3 * bottom) / 4)
            beam = int(beam_of(measurements.bearings[number])) % BEAMS
            targets.append(Target(at_xy, beam, ranges_m[number]))
    return min(targets, key=lambda target: target.range_m, default=None)


def is_miss(checked: CheckedScan, target: Target) -> bool:
    return checked.scan is not None and checked.scan.ranges[target.beam] > 1.1 * target.range_m


class Bench:
    def __init__(self, segment: Segmenter, faults_per_picture: int, seed: int) -> None:
        self.segment = segment
        self.faults_per_picture = faults_per_picture
        self.random = np.random.default_rng(seed)
        self.fault_names = itertools.cycle(PICTURE_FAULTS)
        self.clean: dict[str, Counter[str]] = defaultdict(Counter)
        self.faulty: dict[str, Counter[str]] = defaultdict(Counter)
        self.false_alarms: Counter[str] = Counter()

    def run(self, source: Source) -> None:
        scanner = Scanner()
        before = None
        for number, rgb in enumerate(source.pictures):
            frame = (rgb, self.segment(rgb))
            camera = camera_for(frame[1])
            if camera is None:
                continue
            unchecked = camera.scan(Scanner(), *frame, 0, is_checked=False)
            if unchecked.scan is None:
                continue
            if not source.is_sequence:
                scanner = Scanner()
                before = frame
            checked = camera.scan(scanner, *frame, number * _FRAME_S)
            self.count_clean(source.name, np.isposinf(unchecked.scan.ranges), checked)
            if target := nearest_target(camera, frame[1]):
                for name in itertools.islice(self.fault_names, self.faults_per_picture):
                    self.count_fault(name, camera, before or frame, rgb, target)
            before = frame

    def count_clean(self, source: str, is_open: np.ndarray, checked: CheckedScan) -> None:
        counts = self.clean[source]
        counts.update({"frames": 1, "open": int(is_open.sum())})
        if checked.scan is None:
            self.false_alarms[f"blind: {checked.fault}"] += 1
        else:
            counts.update({"scans": 1, "still open": int(np.isposinf(checked.scan.ranges).sum())})
            self.false_alarms.update(checked.doubts)

    def count_fault(
        self, name: str, camera: FixedCamera, before: Frame, rgb: np.ndarray, target: Target
    ) -> None:
        rgb = PICTURE_FAULTS[name](rgb, self.random, target.at_xy)
        frame = (rgb, self.segment(rgb))
        running = Scanner()
        camera.scan(running, *before, 0)
        results = (
            camera.scan(Scanner(), *frame, 0, is_checked=False),
            camera.scan(Scanner(), *frame, 0),
            camera.scan(running, *frame, _FRAME_S),
        )
        self.faulty[name]["frames"] += 1
        for column, checked in zip(_COLUMNS, results, strict=True):
            self.faulty[name][column] += int(is_miss(checked, target))

    def report(self) -> None:
        print("| free water over a near obstacle | frames |", " | ".join(_COLUMNS), "|")
        fitted = [name for name in PICTURE_FAULTS if name not in HELD_OUT_FAULTS]
        for group, names in (("fitted faults", fitted), ("held-out faults", [*HELD_OUT_FAULTS])):
            rows = {name: self.faulty[name] for name in names}
            for name, counts in (*rows.items(), (f"all {group}", sum(rows.values(), Counter()))):
                misses = (_share(counts[column], counts["frames"]) for column in _COLUMNS)
                print(f"| {name} | {counts['frames']} |", " | ".join(misses), "|")

        print("\n| clean pictures | frames | have a scan | open beams that stay open |")
        for name, counts in (*self.clean.items(), ("all", sum(self.clean.values(), Counter()))):
            scans = _share(counts["scans"], counts["frames"])
            beams = _share(counts["still open"], counts["open"])
            print(f"| {name} | {counts['frames']} | {scans} | {beams} |")

        print("\n| false alarm | clean frames |")
        for message, count in self.false_alarms.most_common():
            print(f"| {message} | {count} |")


def _share(count: int, total: int) -> str:
    return f"{count} ({100 * count / max(total, 1):.1f} %)"


def _folder_source(folder: Path, most: int, is_sequence: bool) -> Source:
    paths = [path for path in sorted(folder.iterdir()) if path.suffix in (".jpg", ".png")]
    step = 1 if is_sequence else max(1, len(paths) // most)
    return Source(str(folder), map(read_picture, paths[::step][:most]), is_sequence)


def main(
    folders: Annotated[list[Path], typer.Argument(help="Of unrelated pictures.")] = [],  # noqa: B006
    sequence: Annotated[list[Path], typer.Option(help="A folder of consecutive frames.")] = [],  # noqa: B006
    model: str = "lite",
    cache: Annotated[Path | None, typer.Option(help="Keeps one model's labels.")] = None,
    most: Annotated[int, typer.Option(min=1, help="Pictures from each folder.")] = 1000,
    faults_per_picture: int = 5,
    simulated: Annotated[int, typer.Option(help="Random scenes, and harbour frames.")] = 20,
    seed: int = 0,
) -> None:
    predictor = Predictor.load(model)
    bench = Bench(cached(predictor, cache) if cache else predictor, faults_per_picture, seed)
    scenes = (random_frame(_FIRST_UNFITTED_SEED + number).rgb for number in range(simulated))
    harbour = (harbour_frame(number * _FRAME_S).rgb for number in range(simulated))
    for source in (
        *(_folder_source(folder, most, is_sequence=False) for folder in folders),
        *(_folder_source(folder, most, is_sequence=True) for folder in sequence),
        Source("simulated scenes", scenes, is_sequence=False),
        Source("simulated harbour", harbour, is_sequence=True),
    ):
        bench.run(source)
    bench.report()


if __name__ == "__main__":
    typer.run(main)
