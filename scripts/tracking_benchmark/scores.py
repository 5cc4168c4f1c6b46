"""Scores tracks against the targets' GNSS positions, at each scan of the lidar."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from tracking_benchmark.autoferry import Sweep

MATCH_M = 20  # the largest target is about 30 m long
REACH_M = 130  # of the lidar: targets and tracks beyond it are not scored

Estimates = dict[object, np.ndarray]  # each confirmed track's position and velocity [4], by id


@dataclass
class Score:
    """Of any number of scenarios."""

    errors: dict[tuple[int, int, int], np.ndarray] = field(default_factory=dict)
    confirmation_times_s: list[float] = field(default_factory=list)
    target_count: int = 0  # all counts are over scans
    estimate_count: int = 0
    same_id_count: int = 0  # where a target has the one id that fits it best
    breaks: int = 0  # a target goes on under a new id
    swaps: int = 0  # a target goes on under an id that another target has had
    false_tracks: int = 0  # never matched to a target

    @property
    def idf1(self) -> float:
        return 2 * self.same_id_count / (self.target_count + self.estimate_count)

    def add(self, scenario: int, scans: list[Sweep], estimates: list[Estimates]) -> None:
        last_ids: dict[int, object] = {}
        targets_of: dict[object, int] = {}
        first_return_s: dict[int, float] = {}
        nearby: Counter[tuple[int, object]] = Counter()
        all_ids: set[object] = set()

        for step, (scan, tracks) in enumerate(zip(scans, estimates, strict=True)):
            truths = {n: s for n, s in enumerate(scan.true_states) if _is_in_reach(s, scan)}
            distances_m = {
                (target, id): _distance_m(truth, state)
                for target, truth in truths.items()
                for id, state in tracks.items()
                if _distance_m(truth, state) < MATCH_M
            }
            nearby.update(distances_m.keys())
            counted = {id for _, id in distances_m}
            counted |= {id for id, state in tracks.items() if _is_scored(state, scan)}
            all_ids |= counted
            self.target_count += len(truths)
            self.estimate_count += len(counted)

            for target, truth in truths.items():
                if any(_distance_m(truth, scan.own_m + xy) < MATCH_M for xy in scan.detections):
                    first_return_s.setdefault(target, scan.time_s)
            for target, id in _match(distances_m, last_ids).items():
                self.errors[scenario, step, target] = tracks[id] - truths[target]
                if target not in last_ids:
                    waited_s = scan.time_s - first_return_s.get(target, scan.time_s)
                    self.confirmation_times_s.append(waited_s)
                elif targets_of.get(id, target) != target:
                    self.swaps += 1
                elif id != last_ids[target]:
                    self.breaks += 1
                last_ids[target] = id
                targets_of[id] = target

        self.false_tracks += len(all_ids - targets_of.keys())
        best = _cheapest({pair: -count for pair, count in nearby.items()})
        self.same_id_count += sum(nearby[pair] for pair in best.items())


def rms_errors(score: Score, others: list[Score]) -> tuple[float, float]:
    """Of position and velocity, where the other trackers have the target too."""
    keys = [key for key in score.errors if all(key in other.errors for other in others)]
    squares = np.array([score.errors[key] for key in keys]) ** 2
    return np.sqrt(squares[:, :2].sum(1).mean()), np.sqrt(squares[:, 2:].sum(1).mean())


def _distance_m(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.hypot(first[0] - second[0], first[1] - second[1]))


def _is_in_reach(state: np.ndarray, scan: Sweep) -> bool:
    return _distance_m(state, scan.own_m) < REACH_M


def _is_scored(state: np.ndarray, scan: Sweep) -> bool:
    """A track of a target that is just out of reach is not a false one."""
    is_excused = any(_distance_m(state, truth) < MATCH_M for truth in scan.true_states)
    return _is_in_reach(state, scan) and not is_excused


def _match(distances_m: dict[tuple[int, object], float], last_ids: dict) -> dict[int, object]:
    """As CLEAR MOT does: a target keeps its track while that is near; the rest go by distance."""
    return _cheapest({
        (target, id): distance_m - (1000 if last_ids.get(target) == id else 2 * MATCH_M)
        for (target, id), distance_m in distances_m.items()
    })  # fmt: skip


def _cheapest(costs: dict[tuple[int, object], float]) -> dict[int, object]:
    """One id for each target, from the pairs that have a cost. Costs are negative."""
    targets = list(dict.fromkeys(target for target, _ in costs))
    ids = list(dict.fromkeys(id for _, id in costs))
    matrix = np.zeros((len(targets), len(ids)))
    for (target, id), cost in costs.items():
        matrix[targets.index(target), ids.index(id)] = cost
    pairs = zip(*linear_sum_assignment(matrix), strict=True)
    return {targets[row]: ids[column] for row, column in pairs if matrix[row, column] < 0}
