"""Turns figures into what the report's template draws. All text is left to it, to be escaped."""

import base64
from typing import Any, NamedTuple

import cv2
import numpy as np

from pansr_core.evaluation.evaluator import WorstFrame

_TIMELINE_POINTS = 800
_THUMBNAIL_SIDE = 720


class Line(NamedTuple):
    title: str
    path: str  # in a box of 1000 by 100
    top: float  # the value at its upper edge


def timeline(title: str, times_s: np.ndarray, values: np.ndarray, worst: np.ufunc) -> Line | None:
    """A long one keeps the `worst` value of each stretch; NaN is a gap."""
    if not np.isfinite(values).any():
        return None
    starts = np.unique(np.linspace(0, len(values) - 1, _TIMELINE_POINTS).astype(int))
    values, top = worst.reduceat(values, starts), float(np.nanmax(values)) or 1
    across = 1000 * times_s[starts] / (times_s.max() or 1)
    is_known = np.isfinite(values)
    steps = zip(
        across[is_known], values[is_known], np.append(False, is_known[:-1])[is_known], strict=True
    )
    # `h0` with round caps makes a lone point visible.
    return Line(
        title,
        "".join(
            f"{'L' if joins else 'M'}{x:.1f} {100 - 100 * v / top:.1f}h0" for x, v, joins in steps
        ),
        top,
    )


def plan_view(paths: dict[str, np.ndarray]) -> dict[str, Any]:
    """Each path [N, (x, y)] in a square of 1000, with x up and y to the left."""
    everything = np.vstack([*paths.values()])
    middle = (everything.min(0) + everything.max(0)) / 2
    side = max(1.15 * np.ptp(everything, axis=0).max(), 10)
    drawn = {name: 500 - 1000 * (path - middle)[:, ::-1] / side for name, path in paths.items()}
    bar_m = 10 ** np.floor(np.log10(side / 2))
    return {
        "paths": [
            (name, " ".join(f"{x:.1f},{y:.1f}" for x, y in path), *path[-1].round(1))
            for name, path in drawn.items()
        ],
        "bar_m": bar_m,
        "bar": 1000 * bar_m / side,
    }


def marked_frame(frame: WorstFrame) -> dict[str, Any]:
    rgb = frame.picture()
    height, width, _ = rgb.shape
    scale = min(1, _THUMBNAIL_SIDE / max(height, width))
    margin = max(height, width) / 150
    small = cv2.resize(
        rgb,
        (int(np.ceil(width * scale)), int(np.ceil(height * scale))),
        interpolation=cv2.INTER_AREA,
    )
    jpeg = cv2.imencode(
        ".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80]
    )[1]
    boxes = [
        (
            kind,
            across.start - margin,
            down.start - margin,
            across.stop - across.start + 2 * margin,
            down.stop - down.start + 2 * margin,
        )
        for kind, windows in (("miss", frame.misses), ("alarm", frame.false_alarms))
        for down, across in windows[:200]
    ]
    return {
        "frame": frame,
        "width": width,
        "height": height,
        "jpeg": base64.b64encode(jpeg.data).decode(),
        "boxes": boxes,
    }
