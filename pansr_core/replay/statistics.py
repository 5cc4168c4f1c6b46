"""What happened in a replay, kept small enough for a day's bag."""

from array import array
from collections import Counter
from typing import Any

import numpy as np

from pansr_core.errors import without_figures
from pansr_core.pipeline.frames import Perception
from pansr_core.report.charts import plan_view, timeline

_PATH_STEP_S = 0.5
_MOST_PATHS = 150
_MOST_PATH_POINTS = 400
_OWN_BOAT = "own boat"


class ReplayStatistics:
    def __init__(self) -> None:
        self.rejected = self.skipped = 0
        self._rows = array("d")
        self._notes: dict[str, str] = {}  # the first wording of each kind
        self._note_counts: Counter[str] = Counter()
        self._paths: dict[str, array[float]] = {}
        self._plotted_s = -np.inf
        self._frame = ""
        self._tracks = 0
        self._blind_spells: list[dict[str, Any]] = []
        self._is_blind = False

    def note(self, text: str) -> None:
        kind = without_figures(text)
        self._notes.setdefault(kind, text)
        self._note_counts[kind] += 1

    def add(self, time_s: float, perception: Perception, latency_s: float) -> None:
        navigation = perception.navigation
        ranges = navigation.positions.ranges_m
        tracks = navigation.tracks
        nearest_m = np.fmin.reduce(ranges, initial=np.nan)
        self._rows.extend(
            (time_s, len(ranges), nearest_m, 1000 * latency_s, navigation.scan is not None)
        )
        self._tracks = int(tracks.ids.max(initial=self._tracks))
        if navigation.fault:
            self.note(f"no scan: {navigation.fault}")
        for doubt in navigation.doubts:
            self.note(f"doubt: {doubt}")
        # Positions in different frames cannot share a plot; the odometry's is the better one.
        if navigation.ego.frame and not self._frame:
            self._frame = navigation.ego.frame
            self._paths = {}
        if (
            navigation.geometry
            and navigation.ego.frame == self._frame
            and time_s >= self._plotted_s + _PATH_STEP_S
        ):
            self._plotted_s = time_s
            places = {_OWN_BOAT: navigation.ego.position_m * bool(self._frame)}
            places |= {
                f"#{id}": xy
                for id, xy in zip(tracks.ids, tracks.xy_m, strict=True)
                if np.isfinite(xy).all()
            }
            for name, place in places.items():
                self._paths.setdefault(name, array("d")).extend(place)

    def add_health(self, time_s: float, causes: list[str]) -> None:
        """`causes` are the diagnostics' while the boat is not healthy, and else empty."""
        if causes and not self._is_blind:
            self._blind_spells.append({"start_s": time_s, "end_s": time_s, "causes": []})
        if causes or self._is_blind:
            spell = self._blind_spells[-1]
            known = set(map(without_figures, spell["causes"]))
            spell["causes"] += [cause for cause in causes if without_figures(cause) not in known]
            spell["end_s"] = time_s
        self._is_blind = bool(causes)

    def _columns(self) -> list[np.ndarray]:
        times, *others = np.array(self._rows).reshape(-1, 5).T
        return [times - times[:1], *others, np.diff(times, prepend=np.nan)]

    def summary(self) -> dict[str, Any]:
        times, obstacles, nearest, latencies, has_scan, gaps = self._columns()

        def figure(reduce: Any, values: np.ndarray, *arguments: float) -> float | None:
            known = values[np.isfinite(values)]
            return float(reduce(known, *arguments)) if len(known) else None

        return {
            "frames_processed": len(times),
            "frames_rejected": self.rejected,
            "frames_skipped": self.skipped,
            "frames_with_scan": int(has_scan.sum()),
            "duration_s": figure(np.max, times),
            "longest_gap_s": figure(np.max, gaps),
            "obstacles": int(obstacles.sum()),
            "tracks": self._tracks,
            "nearest_range_m": figure(np.min, nearest),
            "latency_p50_ms": figure(np.percentile, latencies, 50),
            "latency_p99_ms": figure(np.percentile, latencies, 99),
            "unhealthy_s": float(sum(s["end_s"] - s["start_s"] for s in self._blind_spells)),
            "blind_spells": self._blind_spells,
            "notes": [
                f"{self._note_counts[kind]} frame(s): {text}" for kind, text in self._notes.items()
            ],
        }

    def charts(self) -> dict[str, Any]:
        times, obstacles, nearest, latencies, has_scan, gaps = self._columns()
        lines = [
            timeline("Obstacles", times, obstacles, np.fmax),
            timeline("Nearest range in metres", times, nearest, np.fmin),
            timeline("Latency in milliseconds", times, latencies, np.fmax),
            timeline("Gap since the frame before, in milliseconds", times, 1000 * gaps, np.fmax),
            timeline("Whether there is a scan", times, has_scan, np.fmin),
        ]
        longest = sorted(
            self._paths, key=lambda name: (name != _OWN_BOAT, -len(self._paths[name]))
        )[:_MOST_PATHS]
        paths = {name: np.reshape(self._paths[name], (-1, 2)) for name in longest}
        thinned = {
            name: path[:: -1 - len(path) // _MOST_PATH_POINTS][::-1] for name, path in paths.items()
        }
        caption = (
            f"In the frame {self._frame}, with x up."
            if self._frame
            else "Relative to the boat, with the bow up."
        )
        return {
            "lines": list(filter(None, lines)),
            "plan": plan_view(thinned) if len(paths) > 1 else None,
            "plan_caption": caption,
        }
