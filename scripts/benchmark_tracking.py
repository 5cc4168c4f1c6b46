"""Scores the tracker on the Autoferry sensor fusion data set, beside Stone Soup's if installed.

    python scripts/benchmark_tracking.py FOLDER [--tune]

FOLDER holds scenario2_detections.json, scenario2_groundTruth.json and so on. Without it, this
times the tracker on 50 obstacles.
"""

import argparse
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from tracking_benchmark import ours
from tracking_benchmark.autoferry import HELD_OUT, TUNING, Sweep, read_scenario
from tracking_benchmark.scores import Score, rms_errors
from tracking_benchmark.speed import milliseconds_a_frame

from pansr_core.errors import PansrError

Scenarios = dict[int, list[Sweep]]


def score_of(tracker: ModuleType, tuning: Any, scenarios: Scenarios) -> Score:
    score = Score()
    for number, sweeps in scenarios.items():
        scans = [sweep for sweep in sweeps if sweep.is_lidar]
        score.add(number, scans, tracker.track(sweeps, tuning))
    return score


def merit(score: Score) -> float:
    """What tuning raises: IDF1, less 0.01 a change of id and 0.02 a metre or a second's wait."""
    position_error_m, _ = rms_errors(score, [])
    wait_s = float(np.mean(score.confirmation_times_s))
    return score.idf1 - 0.01 * (score.breaks + score.swaps) - 0.02 * (position_error_m + wait_s)


def tune(tracker: ModuleType, uses_camera: bool, scenarios: Scenarios) -> Any:
    """Tries each setting's choices in turn, and keeps the best."""
    best = tracker.Tuning(uses_camera=uses_camera)
    merits = {}
    for name, choices in tracker.CHOICES.items():
        if name == "bearing_error_deg" and not uses_camera:
            continue
        for tuning in [best._replace(**{name: choice}) for choice in choices]:
            if tuning not in merits:
                merits[tuning] = merit(score_of(tracker, tuning, scenarios))
        best = max(merits, key=merits.__getitem__)
    print(f"{tracker.NAME}: {best}, the best of {len(merits)}", flush=True)
    return best


def print_table(scores: dict[str, Score]) -> None:
    print(
        "| tracker | IDF1 | breaks | swaps | false tracks | tracked | position | velocity ", end=""
    )
    print("| confirmed after |\n" + "|---" * 9 + "|")
    for name, score in scores.items():
        position_m, velocity_mps = rms_errors(score, list(scores.values()))
        print(
            f"| {name} | {score.idf1:.2f} | {score.breaks} | {score.swaps} | {score.false_tracks} "
            f"| {100 * len(score.errors) / score.target_count:.0f} % | {position_m:.1f} m "
            f"| {velocity_mps:.2f} m/s | {np.mean(score.confirmation_times_s):.1f} s |"
        )


def compare(folder: Path, should_tune: bool) -> None:
    scenarios = {number: read_scenario(folder, number) for number in TUNING + HELD_OUT}
    for_tuning = {number: scenarios[number] for number in TUNING}
    held_out = {number: scenarios[number] for number in HELD_OUT}
    trackers = [ours]
    if importlib.util.find_spec("stonesoup"):
        trackers.append(importlib.import_module("tracking_benchmark.stone_soup"))
    else:
        print("To compare with Stone Soup: pip install stonesoup")

    entrants = {}
    for uses_camera, sensors in ((True, "lidar and camera"), (False, "lidar alone")):
        for tracker in trackers:
            tuning = tracker.TUNED[uses_camera]
            if should_tune:
                tuning = tune(tracker, uses_camera, for_tuning)
            entrants[f"{tracker.NAME}, {sensors}"] = (tracker, tuning)
    for title, chosen in (("Tuned on", for_tuning), ("Held out", held_out)):
        print(f"\n{title}: scenarios {', '.join(map(str, chosen))}\n")
        print_table({name: score_of(*entrant, chosen) for name, entrant in entrants.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tune", action="store_true", help="search for the settings again")
    arguments = parser.parse_args()
    if arguments.folder is None:
        print(f"tracking 50 obstacles: {milliseconds_a_frame():.2f} ms of CPU a frame")
        return
    try:
        compare(arguments.folder, arguments.tune)
    except PansrError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
