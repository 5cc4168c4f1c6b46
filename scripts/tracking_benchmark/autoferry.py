"""Reads the Autoferry sensor fusion data set (Helgesen et al., Ocean Engineering, 2022; CC0).

Positions are north and east in metres; bearings run from north to east.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pansr_core.errors import PansrError

TUNING = (2, 3, 4, 5, 6)
HELD_OUT = (13, 16, 17, 22)

_LIDAR = 1
_CAMERA = 4
_VELOCITY_SPAN_S = 2.0


class Sweep(NamedTuple):
    """One scan of the lidar or one frame of the camera."""

    time_s: float
    own_m: np.ndarray  # [2]
    is_lidar: bool
    detections: np.ndarray  # [M, 2] from the own ship for the lidar, else [M] bearings
    true_states: np.ndarray  # [targets, (north, east, and their rates)]


def read_scenario(folder: Path, number: int) -> list[Sweep]:
    records = _read(folder / f"scenario{number}_detections.json")
    truths = _read(folder / f"scenario{number}_groundTruth.json")
    start_s = records[0]["time"]
    times_s = np.array([record["time"] - start_s for record in records])
    fixes_by_target = zip(*truths, strict=True)
    states = np.stack([_states(fixes, start_s, times_s) for fixes in fixes_by_target], axis=1)

    sweeps = []
    for index in np.argsort(times_s, kind="stable"):
        record = records[index]
        if record["sensorID"] not in (_LIDAR, _CAMERA):
            continue
        is_lidar = record["sensorID"] == _LIDAR
        values = np.array(record["measurement"], float)
        detections = values.reshape(2, -1).T if is_lidar else values.ravel()
        own_m = np.array(record["ownshipPosition"])
        sweeps.append(Sweep(times_s[index], own_m, is_lidar, detections, states[index]))
    return sweeps


def _read(path: Path) -> list:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise PansrError(f"cannot read {path}: {error}") from error


def _states(fixes: tuple[dict, ...], start_s: float, times_s: np.ndarray) -> np.ndarray:
    """[times, 4] from one target's GNSS fixes; the velocity is a central difference."""
    fix_times_s, first = np.unique([fix["time"] - start_s for fix in fixes], return_index=True)
    fixes_m = np.array([fix["position"][:2] for fix in fixes])[first]

    def positions_at(at_s: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(at_s, fix_times_s, axis) for axis in fixes_m.T])

    before_s = np.maximum(times_s - _VELOCITY_SPAN_S / 2, fix_times_s[0])
    after_s = np.minimum(times_s + _VELOCITY_SPAN_S / 2, fix_times_s[-1])
    velocities = (positions_at(after_s) - positions_at(before_s)) / (after_s - before_s)[:, None]
    return np.hstack([positions_at(times_s), velocities])
