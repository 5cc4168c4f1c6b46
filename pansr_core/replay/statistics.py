"""What happened in a replay, kept small enough for a day's bag."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pansr_core.errors import without_figures
from pansr_core.pipeline.frames import Perception
from pansr_core.replay.blind_spells import BlindSpellLog
from pansr_core.replay.encounters import EncounterLog
from pansr_core.replay.route import RouteLog
from pansr_core.report.trip import FrameSeries, Trip

_MOST_NOTES = 100
_OTHER_NOTES = "other notes, of too many kinds to list"


class ReplayStatistics:
    """Times are seconds from the replay's start. Frames are counted by camera."""

    def __init__(self, cameras: Iterable[str], map_cell_m: float) -> None:
        self.rejected: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.blindness = BlindSpellLog()
        self._encounters = EncounterLog()
        self._route = RouteLog(map_cell_m)
        self._rows = {camera: array("d") for camera in cameras}  # FrameSeries, without the gaps
        self._notes: dict[str, str] = {}  # the first wording of each kind
        self._note_counts: Counter[str] = Counter()
        self._highest_track_id = 0

    def note(self, camera: str, text: str) -> None:
        """Of one frame. Notes that differ only in their figures are counted together."""
        prefix = f"{camera}: " if len(self._rows) > 1 else ""
        kind = prefix + without_figures(text)
        if kind in self._notes or len(self._notes) < _MOST_NOTES:
            self._notes.setdefault(kind, prefix + text)
        else:
            kind = self._notes.setdefault(_OTHER_NOTES, _OTHER_NOTES)
        self._note_counts[kind] += 1

    def add(self, perception: Perception, latency_s: float) -> None:
        frame = perception.frame
        navigation = perception.navigation
        ranges_m = navigation.positions.ranges_m
        nearest_m = np.fmin.reduce(ranges_m, initial=np.nan)
        has_scan = navigation.scan is not None
        row = (frame.started_s, len(ranges_m), nearest_m, 1000 * latency_s, has_scan)
        self._rows[frame.camera].extend(row)
        self._highest_track_id = int(navigation.tracks.ids.max(initial=self._highest_track_id))
        if navigation.fault:
            self.note(frame.camera, f"no scan: {navigation.fault}")
        for doubt in navigation.doubts:
            self.note(frame.camera, f"doubt: {doubt}")
        self.blindness.add_frame(perception)
        self._encounters.add(perception)
        self._route.add(perception)

    def summary(self) -> dict[str, Any]:
        """The replay's part of summary.json."""
        series = self._series()
        of_all = FrameSeries(*map(np.concatenate, zip(*series.values(), strict=True)))
        spells = self.blindness.spells
        return {
            **_figures(of_all, self.rejected.total(), self.skipped.total()),
            "tracks": self._highest_track_id,
            "unhealthy_s": float(sum(spell.duration_s for spell in spells)),
            "camera_figures": {
                camera: _figures(own, self.rejected[camera], self.skipped[camera])
                for camera, own in series.items()
            },
            "blind_spells": [
                {"start_s": spell.start_s, "end_s": spell.end_s, "causes": spell.causes}
                for spell in spells
            ],
            "notes": [
                f"{self._note_counts[kind]} frame(s): {text}" for kind, text in self._notes.items()
            ],
        }

    def trip(self, videos: dict[str, str]) -> Trip:
        """For the report. `videos` are file names by camera; one without a frame has no file."""
        route = self._route.route()
        return Trip(
            series=self._series(),
            videos={camera: name for camera, name in videos.items() if self._rows[camera]},
            encounters=self._encounters.encounters(route.frame),
            spells=self.blindness.pictured_spells(),
            route=route,
        )

    def _series(self) -> dict[str, FrameSeries]:
        series = {}
        for camera, rows in self._rows.items():
            columns = np.array(rows).reshape(-1, 5).T
            gaps_s = np.diff(columns[0], prepend=np.nan)
            series[camera] = FrameSeries._make([*columns, gaps_s])
        return series


def _figures(series: FrameSeries, rejected: int, skipped: int) -> dict[str, float | None]:
    return {
        "frames_processed": len(series.times_s),
        "frames_rejected": rejected,
        "frames_skipped": skipped,
        "frames_with_scan": int(series.has_scan.sum()),
        "duration_s": _of_known(np.ptp, series.times_s),
        "longest_gap_s": _of_known(np.max, series.gaps_s),
        "obstacles": int(series.obstacles.sum()),
        "nearest_range_m": _of_known(np.min, series.nearest_ranges_m),
        "latency_p50_ms": _of_known(np.percentile, series.latencies_ms, 50),
        "latency_p99_ms": _of_known(np.percentile, series.latencies_ms, 99),
    }


def _of_known(reduce: Callable[..., Any], values: np.ndarray, *arguments: float) -> float | None:
    known = values[np.isfinite(values)]
    return float(reduce(known, *arguments)) if len(known) else None
