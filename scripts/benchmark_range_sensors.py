"""Measures the lidar's ranges in simulation, and the time that a cloud costs on one core."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pansr_core.simulation.boat import Boat
from pansr_core.simulation.range_sensors import Lidar
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Scene, Shore

sys.path.append(str(Path(__file__).parent.parent / "test" / "helpers"))
from lidar_voyages import LidarVoyage, range_trial

_LIDARS = {
    "128 rings": Lidar(),
    "16 rings": Lidar(rings=16, columns=1800, field_of_view_rad=np.radians(30)),
}
_FIRST_SEED = 1000  # the settings were chosen on earlier ones


def print_accuracy(name: str, scenes: int, segment: Any) -> None:
    """An obstacle without a range counts as wrong."""
    rows = []
    sprayed = 0
    for seed in range(_FIRST_SEED, _FIRST_SEED + scenes):
        navigation, truths_m = range_trial(seed, _LIDARS[name], (640, 360), segment)
        if navigation.scan:  # nothing solid is this near outside the camera's view
            sprayed += (navigation.scan.ranges[navigation.is_unseen] < 4).any()
        is_lidar = [source == "lidar" for source in navigation.range_sources]
        rows.append(np.column_stack([truths_m, navigation.positions.ranges_m, is_lidar]))
    table = np.vstack(rows)
    (truths_m, ranges_m, by_lidar) = table[table[:, 0] <= 60].T
    errors = np.abs(ranges_m / truths_m - 1)
    measured = errors[by_lidar == 1]
    print(
        f"{name}, {'lite' if segment else 'exact labels'}: {np.mean(errors < 0.03):.1%} of "
        f"{len(errors)} obstacles within 3 %; {by_lidar.mean():.1%} by the lidar, of which "
        f"{np.mean(measured < 0.03):.1%} within 3 %, with a median of {np.median(measured):.2%}; "
        f"spray or wake ended a beam in {sprayed} of {scenes} scenes"
    )


def print_time(name: str, scene: Scene, lidar: Lidar) -> None:
    """What a frame costs with the cloud, from its message on, less what it costs without."""
    medians_ms = []
    for range_sensors in ("lidar", "none"):
        voyage = LidarVoyage((960, 540), range_sensors=range_sensors)
        view = voyage.look(scene, Boat(0))
        points = voyage.sweep(scene, 0, lidar)
        times_s = []
        for time_s in np.arange(1, 11, 0.1):
            voyage.hear_points(points, time_s - 0.1)
            started_s = time.process_time()
            voyage.see(scene, Boat(time_s), view)
            times_s.append(time.process_time() - started_s)
        medians_ms.append(1000 * np.median(times_s))
    returns = np.isfinite(points["x"]).sum()
    print(f"{name}: {medians_ms[0] - medians_ms[1]:.1f} ms for {returns} returns of {points.size}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=300, help="0 measures only the time.")
    scenes = parser.parse_args().scenes
    cv2.setNumThreads(1)

    print_time("harbour", HARBOUR, Lidar())
    corners_m = [(55, 25), (55, -25), (-20, -25), (-20, 25)]
    walls = tuple(Shore(corners_m[n - 1], corners_m[n], 40, roughness=0) for n in range(4))
    every_ray = Lidar(dropped_share=0, foam_share=1)
    print_time("walled basin, foam everywhere", Scene(HARBOUR.bodies, walls), every_ray)
    if scenes:
        from pansr_core.inference.predictor import Predictor

        for name in _LIDARS:
            print_accuracy(name, scenes, None)
        print_accuracy("128 rings", scenes // 3, Predictor.load("lite", "cpu"))


if __name__ == "__main__":
    main()
