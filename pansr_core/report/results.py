"""Writes a run's results, compares them with an earlier run's, and holds them to limits."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pansr_core.errors import PansrError
from pansr_core.evaluation.evaluator import WorstFrame
from pansr_core.report.page import number_text, write_page
from pansr_core.report.pictures import marked_frame
from pansr_core.support.settings import unknown_name

_SUMMARY = "summary.json"
_REPORT = "report.html"
FILES = (_SUMMARY, _REPORT)
# The figures that head a report, with what they mean where the name does not say.
_HEADLINES = {
    "PQ": "panoptic quality",
    "PQ_th": "of obstacles, by class",
    "aPQ_th": "of obstacles, any class",
    "PQ_st": "of water, sky and shore",
    "F1": "obstacle detection",
    "sem_F1": "obstacle detection",
    "WE_acc": "water-edge accuracy",
    "mIoU": "semantic",
    "AP": "of masks",
    "sem_mIoU": "semantic",
    "Q": "mIoU times F1",
    "frames_processed": "",
    "frames_rejected": "",
    "frames_with_scan": "",
    "unhealthy_s": "",
    "tracks": "",
    "nearest_range_m": "",
    "latency_p50_ms": "",
}


def figures_of(summary: dict[str, Any]) -> dict[str, float | None]:
    """The entries that are one number, or None for one that could not be worked out."""
    return {
        name: value
        for name, value in summary.items()
        if value is None or type(value) in (int, float)
    }


def read_summary(path: Path) -> dict[str, Any]:
    """From an earlier run's folder or its summary.json."""
    if path.is_dir():
        path = path / _SUMMARY
    try:
        summary = json.loads(path.read_bytes())
    except ValueError:
        summary = None
    if not isinstance(summary, dict) or not figures_of(summary):
        raise PansrError(f"{path} is not the summary of a run")
    return summary


def parse_limits(texts: list[str]) -> dict[str, float]:
    """From the values of --fail-under, such as PQ=50."""
    limits = {}
    for text in texts:
        name, _, value = text.partition("=")
        try:
            limits[name] = float(value)
        except ValueError:
            raise PansrError(
                f"--fail-under {text}: expected a name and a number, such as PQ=50"
            ) from None
    return limits


def check_limits(summary: dict[str, Any], limits: dict[str, float]) -> None:
    figures = figures_of(summary)
    failures = []
    for name, limit in limits.items():
        if name not in figures:
            raise PansrError(f"--fail-under: {unknown_name(name, list(figures))}")
        value = figures[name]
        if value is None or not value >= limit:
            failures.append(f"{name} is {number_text(value)}, under {limit:g}")
    if failures:
        raise PansrError("; ".join(failures))


def headline(summary: dict[str, Any]) -> str:
    names = [name for name in _HEADLINES if name in summary]
    return ", ".join(f"{name} {number_text(summary[name])}" for name in names)


def write_results(
    out: Path,
    summary: dict[str, Any],
    earlier: dict[str, Any] | None,
    worst: Sequence[WorstFrame],
    template: str = "layout.html",
    **own_variables: Any,
) -> None:
    """Writes FILES into the folder `out`. `earlier` is a summary to show beside this one."""
    (out / _SUMMARY).write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
    variables = {
        "run": summary,
        "earlier": earlier,
        "figures": figures_of(summary),
        "earlier_figures": figures_of(earlier or {}),
        "headlines": {name: text for name, text in _HEADLINES.items() if name in summary},
        "worst": [marked_frame(frame) for frame in worst],
    }
    write_page(out / _REPORT, template, variables | own_variables)
