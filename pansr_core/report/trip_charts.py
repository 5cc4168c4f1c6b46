"""A trip's timeline and map as data for its scripts, of a size that does not grow with the trip."""

from typing import Any

import numpy as np

from pansr_core.navigation.colour.palette import PAINTS_RGB
from pansr_core.report.trip import MOST_TRACK_PATHS, BlindSpell, Encounter, FrameSeries, Trip

_STRETCHES = 1000  # into which the timeline is divided
_MOST_SPANS = 2500  # with more blind spells than this, close ones are drawn as one
_LEAST_DROPOUT = 3  # usual gaps between frames


def timeline(trip: Trip) -> dict[str, Any]:
    ends_s = [series.times_s.max(initial=0) for series in trip.series.values()]
    ends_s += [spell.end_s for spell in trip.spells[-1:]]
    end_s = float(max([*ends_s, 0.1]))
    stretch_s = end_s / _STRETCHES
    least_gap_s = stretch_s if len(trip.spells) > _MOST_SPANS else 0
    return {
        "end_s": end_s,
        "blind": _merged_spans_s(trip.spells, least_gap_s),
        "cameras": [
            {"name": camera, "lines": _lines(series, stretch_s)}
            for camera, series in trip.series.items()
        ],
    }


def route_map(trip: Trip, listed_spells: list[BlindSpell]) -> dict[str, Any] | None:
    """None if nothing has a place."""
    route = trip.route
    placed = [encounter for encounter in trip.encounters if len(encounter.path)]
    if not placed and not route.frame:
        return None
    return {
        "frame": route.frame,
        "own": _numbers(route.own_path),
        "occupied": _numbers(route.occupied_xy_m),
        "tracks": [_track(encounter) for encounter in placed[:MOST_TRACK_PATHS]],
        "blind": [
            _numbers(_place_at(route.own_path, spell.start_s))
            for spell in (listed_spells if route.frame else [])
        ],
    }


def _lines(series: FrameSeries, stretch_s: float) -> dict[str, list[Any]]:
    """Each is a list of [time_s, value], in which a value of None breaks the line."""
    usual_gap_s = np.median(series.gaps_s[1:]) if len(series.gaps_s) > 1 else 0
    # The worst frames of neighbouring stretches can be two stretches apart.
    longest_step_s = 2 * stretch_s + _LEAST_DROPOUT * usual_gap_s

    def line(values: np.ndarray, badness: np.ndarray) -> list[Any]:
        frames = _worst_of_each_stretch(series.times_s // stretch_s, badness)
        points = np.column_stack([series.times_s[frames], values[frames]])
        dropouts = np.flatnonzero(np.diff(points[:, 0]) > longest_step_s)
        return _numbers(np.insert(points, dropouts + 1, np.nan, axis=0))

    return {
        "nearest": line(series.nearest_ranges_m, -series.nearest_ranges_m),
        "obstacles": line(series.obstacles, series.obstacles),
        "scan": line(series.has_scan, -series.has_scan),
        "gap": line(series.gaps_s, series.gaps_s),
        "latency": line(series.latencies_ms, series.latencies_ms),
    }


def _worst_of_each_stretch(stretches: np.ndarray, badness: np.ndarray) -> np.ndarray:
    """The indices of the frames. One whose badness is NaN is taken only if all are."""
    order = np.lexsort((-badness, stretches))
    _, firsts = np.unique(stretches[order], return_index=True)
    return order[firsts]


def _merged_spans_s(spells: list[BlindSpell], least_gap_s: float) -> list[list[float]]:
    spans_s: list[list[float]] = []
    for spell in spells:
        if spans_s and spell.start_s - spans_s[-1][1] < least_gap_s:
            spans_s[-1][1] = spell.end_s
        else:
            spans_s.append([spell.start_s, spell.end_s])
    return np.round(spans_s, 3).tolist()


def _track(encounter: Encounter) -> dict[str, Any]:
    paint = PAINTS_RGB.get(encounter.colour)
    return {
        "id": encounter.track_id,
        "class_name": encounter.class_name[:100],
        "paint": f"rgb{paint}" if paint else None,
        "camera": encounter.closest.camera,
        "path": _numbers(encounter.path),
        "closest": _numbers(_place_at(encounter.path, encounter.closest.time_s)),
    }


def _place_at(path: np.ndarray, time_s: float) -> np.ndarray:
    """(time_s, x_m, y_m): the path's last known place by then, or else its first."""
    known = path[np.isfinite(path[:, 1])]
    last = max(int(np.searchsorted(known[:, 0], time_s, side="right")) - 1, 0)
    return np.array([time_s, *known[last, 1:]])


def _numbers(values: np.ndarray) -> list[Any]:
    """As JSON can hold them, to the millisecond or millimetre."""
    numbers = values.round(3).astype(object)
    numbers[~np.isfinite(values)] = None
    return numbers.tolist()
