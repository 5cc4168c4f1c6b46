"""The scores of the tracking benchmark, and the tracks' core on positions and bearings alone."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return lambda name: importlib.import_module(f"tracking_benchmark.{name}")


def test_breaks_swaps_and_false_tracks_are_counted(part):
    truths = np.array([[50.0, 0, 0, 0], [0, 50, 0, 0]])
    scans = [part("autoferry").Sweep(n, np.zeros(2), True, truths[:, :2], truths) for n in range(5)]
    first, second = np.add(truths, (3, 4, 0, 1))
    estimates = [
        {},
        {"a": first, "b": second},
        {"a": first, "b": second, "wake": np.zeros(4)},
        {"c": first, "b": second},
        {"b": first, "c": second},
    ]
    score = part("scores").Score()
    score.add(0, scans, estimates)
    assert (score.breaks, score.swaps, score.false_tracks) == (1, 2, 1)
    assert score.confirmation_times_s == [1, 1]
    assert score.idf1 == pytest.approx(2 * 5 / (10 + 9))
    assert part("scores").rms_errors(score, []) == pytest.approx((5, 1))


def test_bearings_carry_a_turning_boat_through_a_gap_in_the_ranges(part):
    sweeps = []
    for step in range(121):
        time_s = step / 10
        east_m = 0.4 * max(time_s - 8, 0) ** 2
        truth = np.array([[60, east_m, 0, 0]])
        is_lidar = step % 5 == 0
        detections = truth[:, :2] if is_lidar else np.arctan2(truth[:, 1], truth[:, 0])
        if is_lidar and time_s > 8:
            detections = np.zeros((0, 2))
        sweeps.append(part("autoferry").Sweep(time_s, np.zeros(2), is_lidar, detections, truth))

    ours = part("ours")
    tuning = ours.Tuning(bearing_error_deg=1)
    fused = ours.track(sweeps, tuning)[-1]
    alone = ours.track(sweeps, tuning._replace(uses_camera=False))[-1]
    assert list(fused) == [1]
    assert abs(fused[1][1] - east_m) < 1.5 and abs(alone[1][1] - east_m) > 6
