"""Writes a run's results, compares them with an earlier run's, and holds them to limits."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from pansr_core.errors import PansrError
from pansr_core.evaluation.evaluator import WorstFrame
from pansr_core.report.charts import marked_frame
from pansr_core.support.settings import unknown_name

FILES = ("summary.json", "report.html")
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
    return {name: v for name, v in summary.items() if v is None or type(v) in (int, float)}


def read_summary(path: Path) -> dict[str, Any]:
    """From an earlier run's folder or its summary.json."""
    path = path / FILES[0] if path.is_dir() else path
    try:
        summary = json.loads(path.read_bytes())
    except ValueError:
        summary = None
    if not isinstance(summary, dict) or not figures_of(summary):
        raise PansrError(f"{path} is not the summary of a run")
    return summary


def parse_limits(texts: list[str]) -> dict[str, float]:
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
            failures.append(f"{name} is {_number(value)}, under {limit:g}")
    if failures:
        raise PansrError("; ".join(failures))


def headline(summary: dict[str, Any]) -> str:
    return ", ".join(f"{name} {_number(summary[name])}" for name in _HEADLINES if name in summary)


def _number(value: Any, sign: str = "") -> str:
    if not isinstance(value, int | float) or not math.isfinite(value):
        return "n/a"
    return f"{value:{sign},}" if isinstance(value, int) else f"{value:{sign},.1f}"


def write_results(
    out: Path,
    summary: dict[str, Any],
    earlier: dict[str, Any] | None,
    worst: Sequence[WorstFrame],
    **charts: Any,
) -> None:
    (out / FILES[0]).write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    templates.filters["number"] = _number
    page = templates.get_template("report.html").render(
        run=summary,
        earlier=earlier,
        figures=figures_of(summary),
        earlier_figures=figures_of(earlier or {}),
        headlines={name: text for name, text in _HEADLINES.items() if name in summary},
        worst=[marked_frame(frame) for frame in worst],
        **charts,
    )
    (out / FILES[1]).write_text(page, encoding="utf-8", errors="replace")
