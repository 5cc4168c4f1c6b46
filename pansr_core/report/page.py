"""Fills in a report's template. It escapes all text, so none is marked up beforehand."""

import math
from pathlib import Path
from typing import Any

import jinja2

from pansr_core.report.pictures import data_url


def number_text(value: Any, sign: str = "") -> str:
    """A `sign` of + shows it for positive numbers too."""
    if not isinstance(value, int | float) or not math.isfinite(value):
        return "n/a"
    if isinstance(value, int):
        return f"{value:{sign},}"
    return f"{value:{sign},.1f}"


def clock_text(time_s: float) -> str:
    """Such as 2:05.3 or 1:02:05.3, as a video player counts."""
    minutes, tenths = divmod(round(10 * time_s), 600)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}:{minutes:02d}:{tenths / 10:04.1f}"
    return f"{minutes}:{tenths / 10:04.1f}"


def bearing_text(bearing_rad: float) -> str:
    if not math.isfinite(bearing_rad):
        return ""
    degrees = round(math.degrees(bearing_rad))
    if degrees == 0:
        return "ahead"
    return f"{degrees}° to port" if degrees > 0 else f"{-degrees}° to starboard"


def write_page(path: Path, template: str, variables: dict[str, Any]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number=number_text, clock=clock_text, bearing=bearing_text, data_url=data_url
    )
    page = templates.get_template(template).render(variables)
    path.write_text(page, encoding="utf-8", errors="replace")
