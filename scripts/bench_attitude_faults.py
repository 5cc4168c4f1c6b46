"""Seeded attitude faults on real pictures and in the simulator: misses and false alarms.

Each picture is judged alone, as from a 70° camera 2 m up. A miss is a frame with a beam or an
obstacle half as far again as the true attitude puts it.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from attitude_scenes import Sample, real_samples, simulated_samples
from scipy.ndimage import maximum_filter1d
from scipy.spatial.transform import Rotation

from pansr_core.inference.predictor import Predictor
from pansr_core.navigation.faults import NoScanError
from pansr_core.navigation.geometry.attitude_sources import Attitude
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.gravity import GRAVITY_MPS2
from pansr_core.navigation.geometry.mounts import find_camera_mount
from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.georeference import Georeference, Georeferencer
from pansr_core.navigation.ranging.measurements import locate, measure_obstacles
from pansr_core.navigation.scans.free_water import scan_water
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.simulation.boat import calibration_of
from pansr_core.simulation.scene import Camera
from pansr_core.structures.segmentation import Segmentation

_SETTINGS = NavigationSettings(mount="parameters", camera_xyz_m=(0, 0, 0), water_z=-2)
_NOISE_RAD = np.radians(0.5)
_CLEAN_TRIALS = 4
_OVERSTATED = 1.5


class Ranges(NamedTuple):
    free_m: np.ndarray  # of each beam; NaN out of view
    obstacles_m: np.ndarray


class Bench:
    def __init__(self, model: Callable[[np.ndarray], Segmentation], seed: int) -> None:
        self._model = model
        self._random = np.random.default_rng(seed)
        self._sensors = Sensors(_SETTINGS)
        self._georeferencer = Georeferencer(self._sensors, False)
        self.rows: dict[str, Counter[str]] = defaultdict(Counter)
        self.alarms: Counter[str] = Counter()

    def run(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            segmentation = self._model(sample.rgb)
            height, width = segmentation.panoptic.shape
            self._sensors.calibration = calibration_of(Camera(width, height))
            reference = self._see(sample.rgb, segmentation, sample.body_to_level, None)
            truth = self._unchecked(reference, segmentation, sample.body_to_level, 0)
            if truth is None:
                continue
            for trial in range(_CLEAN_TRIALS):
                self._clean(sample, segmentation, is_accelerating=trial % 2 == 1)
            for axis in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                self._faulty(sample, segmentation, np.array(axis), truth)
            self._turned(sample, "upside down", 2)
            self._turned(sample, "on its side", self._random.choice((1, 3)))

    def _turned(self, sample: Sample, name: str, quarter_turns: int) -> None:
        rgb = np.rot90(sample.rgb, quarter_turns).copy()
        self._sensors.calibration = calibration_of(Camera(rgb.shape[1], rgb.shape[0]))
        reference = self._see(rgb, self._model(rgb), sample.body_to_level, None)
        self.rows[name].update(frames=1, missed=reference.fault is None)

    def _clean(self, sample: Sample, segmentation: Segmentation, is_accelerating: bool) -> None:
        roll, pitch = self._random.normal(0, _NOISE_RAD, 2)
        stated = sample.body_to_level @ rotation_of(roll, pitch, 0)
        acceleration = self._random.normal(0, 0.5 if is_accelerating else 0.05, 3)
        force = sample.body_to_level[2] * GRAVITY_MPS2 + acceleration
        reference = self._see(sample.rgb, segmentation, stated, force)
        unchecked = self._unchecked(reference, segmentation, stated, _NOISE_RAD)
        checked = None if reference.fault else _ranges(reference, segmentation)
        if unchecked is None:
            return
        is_open = unchecked.free_m == np.nanmax(unchecked.free_m)
        kept = (checked.free_m >= 0.95 * unchecked.free_m)[is_open].sum() if checked else 0
        row = self.rows["clean, accelerating" if is_accelerating else "clean"]
        row.update(frames=1, scans=checked is not None, open=is_open.sum(), kept=kept)
        for message in [f"blind: {reference.fault}"] if reference.fault else reference.doubts:
            self.alarms[re.sub(r"[\d.]+°", "N°", message)[:72]] += 1

    def _faulty(
        self, sample: Sample, segmentation: Segmentation, axis: np.ndarray, truth: Ranges
    ) -> None:
        roll, pitch = axis * np.radians(self._random.uniform(4, 9))
        stated = sample.body_to_level @ rotation_of(roll, pitch, 0)
        name = (
            "roll" if roll else "pitch, believed lower" if pitch > 0 else "pitch, believed higher"
        )
        forces = {
            "picture alone": None,
            "with accelerometer": sample.body_to_level[2] * GRAVITY_MPS2,
        }
        for evidence, force in forces.items():
            reference = self._see(sample.rgb, segmentation, stated, force)
            checked = None if reference.fault else _ranges(reference, segmentation)
            unchecked = self._unchecked(reference, segmentation, stated, _NOISE_RAD)
            for row in (f"{evidence}: {sample.kind}, {name}", f"{evidence}: all"):
                self.rows[row].update(
                    frames=1,
                    unchecked=_overstates(unchecked, truth),
                    missed=_overstates(checked, truth),
                    blind=checked is None,
                )

    def _see(
        self,
        rgb: np.ndarray,
        segmentation: Segmentation,
        stated: np.ndarray,
        force: np.ndarray | None,
    ) -> Georeference:
        """With new histories and a stamp that does not advance, nothing is remembered."""
        fresh = Sensors(_SETTINGS)
        self._sensors.imu = fresh.imu
        self._sensors.accelerometer = fresh.accelerometer
        quaternion = tuple(Rotation.from_matrix(stated).as_quat())
        fresh.imu.add(1, quaternion)
        if force is not None:
            fresh.accelerometer.add(1, tuple(force), (0, 0, 0), quaternion)
        return self._georeferencer.update(rgb, segmentation, 1, "camera")

    def _unchecked(
        self,
        reference: Georeference,
        segmentation: Segmentation,
        rotation: np.ndarray,
        error_rad: float,
    ) -> Ranges | None:
        mount = find_camera_mount(self._sensors.frames, "camera", 1, _SETTINGS)
        attitude = Attitude("imu", rotation[2], error_rad)
        view = CameraPose.of(attitude, mount, reference.view.pixel_rad, _SETTINGS)
        return _ranges(reference._replace(view=view), segmentation)


def _ranges(reference: Georeference, segmentation: Segmentation) -> Ranges | None:
    field, view, water, outline = reference[:4]
    measurements = measure_obstacles(segmentation.obstacles, outline, field, view, water)
    try:
        scan = scan_water(outline, measurements, field, view, _SETTINGS.min_range_m)
    except NoScanError:
        return None
    return Ranges(np.minimum(scan.ranges, scan.range_max), locate(measurements, view).ranges_m)


def _overstates(ranges: Ranges | None, truth: Ranges) -> bool:
    """A wrong roll shifts bearings too, near ones most, so a beam may match its neighbour."""
    if ranges is None:
        return False
    free_m = np.nan_to_num(truth.free_m, nan=np.inf)
    within_1_deg = maximum_filter1d(free_m, 5, mode="wrap")
    within_5_deg = maximum_filter1d(free_m, 21, mode="wrap")
    is_beam_too_far = ranges.free_m > _OVERSTATED * np.where(
        free_m < 10, within_5_deg, within_1_deg
    )
    is_obstacle_too_far = ranges.obstacles_m > _OVERSTATED * truth.obstacles_m
    return bool(is_beam_too_far.any() or is_obstacle_too_far.any())


def print_results(title: str, bench: Bench) -> None:
    print(f"\n{title}")
    for name, row in sorted(bench.rows.items()):
        frames = row["frames"]
        if "scans" in row:
            kept = row["kept"] / max(row["open"], 1)
            result = f"scans {row['scans'] / frames:.1%}, open beams kept {kept:.1%}"
        else:
            result = f"missed {row['missed']} ({row['missed'] / frames:.1%})"
        if "unchecked" in row:
            result += f", without checks {row['unchecked']}, blind {row['blind']}"
        print(f"  {name:<54} {frames:>4} frames: {result}")
    for message, count in bench.alarms.most_common():
        print(f"  false alarms: {count:>3}  {message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs="*", type=Path, help="labelled folders of real pictures")
    parser.add_argument("--model", default="lite")
    parser.add_argument("--count", type=int, default=150, help="pictures from each folder")
    parser.add_argument("--simulated", type=int, default=45, help="scenes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    model = Predictor.load(options.model)
    random = np.random.default_rng(options.seed)
    sets = {str(split): real_samples(split, options.count, random) for split in options.splits}
    sets["simulator"] = simulated_samples(options.simulated, random)
    for title, samples in sets.items():
        bench = Bench(model, options.seed)
        bench.run(samples)
        print_results(title, bench)


if __name__ == "__main__":
    main()
