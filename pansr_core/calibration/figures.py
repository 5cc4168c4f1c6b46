"""What the page draws on a camera's keyframes. All text is left to the template, to be escaped."""

import base64
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.calibration.camera import CameraCalibration
from pansr_core.calibration.keyframe import Keyframe
from pansr_core.calibration.rays import fractions_of, unit
from pansr_core.calibration.views import Views
from pansr_core.navigation.geometry.lens import Lens

_RANGES_M = (2, 5, 10, 20, 50, 100, 200)
_BEARINGS = np.radians(np.arange(0, 360.5, 0.5))
_LEAST_RING_GAP_PX = 5


class Line(NamedTuple):
    kind: str  # before, after, ring or mask
    path: str  # SVG's, in the pixels of the figure
    label: str = ""
    label_xy: tuple[float, float] = (0, 0)


class Figure(NamedTuple):
    caption: str
    jpeg: str  # in base64
    width: int
    height: int
    lines: list[Line]
    point_xy: tuple[float, float] | None = None


def camera_figures(result: CameraCalibration, mask: np.ndarray | None) -> list[Figure]:
    """The horizon before and after, the own boat's `mask`, and range rings, as far as known."""
    recording = result.recording
    middle = len(recording.keyframes) // 2
    masked = _figure(result, middle, "The own boat" if mask is not None else "No own boat", [])
    if mask is not None:
        masked.lines.append(Line("mask", _outline(mask, (masked.width, masked.height))))
    if result.motion is None:
        return [masked]

    findings = result.findings
    given_offset_s = findings.offset.given or 0
    before = Views.of(recording, result.motion, result.mounting.rpy_rad, given_offset_s)
    after = Views.of(recording, result.motion, findings.rpy_rad, findings.offset_s)
    is_known = np.isfinite(after.carrier_ups[:, 0]) & np.isfinite(before.carrier_ups[:, 0])
    known = np.flatnonzero(is_known).tolist()
    shown = [number for number in known if number in result.horizons] or known
    if not shown:
        return [masked]

    figures = []
    drawn = {"before": before, "after": after}
    caption = "The horizon, before and after"
    if not findings.pitch.is_taken:
        del drawn["after"]
        caption = "The horizon by the angles that were given"
    # The frames that lean farthest to either side.
    shown.sort(key=lambda number: after.camera_to_world[number, 2, 0])
    for number in dict.fromkeys([shown[0], shown[-1]]):
        keyframe = recording.keyframes[number]
        lines = [
            Line(kind, _path(_ring(views.camera_to_world[number], 0, recording.lens, keyframe)))
            for kind, views in drawn.items()
        ]
        figures.append(_figure(result, number, caption, lines))
    return [*figures, masked, *_ring_figure(result, after, shown[len(shown) // 2])]


def _ring_figure(result: CameraCalibration, views: Views, number: int) -> list[Figure]:
    height_m = result.findings.height.value
    point_xy = None
    if result.measured_point:
        number, point_xy = result.measured_point
    keyframe = result.recording.keyframes[number]
    lines: list[Line] = []
    last_row = np.inf
    for range_m in _RANGES_M if height_m else ():
        slope = (height_m or 0) / range_m
        runs = _ring(views.camera_to_world[number], slope, result.recording.lens, keyframe)
        if not runs:
            continue
        points = max(runs, key=len)
        middle_row = points[len(points) // 2, 1]
        if abs(middle_row - last_row) >= _LEAST_RING_GAP_PX:
            last_row = middle_row
            x, y = points[len(points) * (2 + len(lines)) // 10]
            lines.append(Line("ring", _path(runs), f"{range_m} m", (round(x), round(y) - 3)))
    if not lines and point_xy is None:
        return []
    caption = "Range rings" if result.findings.pitch.is_taken else "Range rings by the given angles"
    figure = _figure(result, number, caption, lines)
    if point_xy is not None:
        x, y = point_xy * (figure.width, figure.height)
        figure = figure._replace(point_xy=(round(x), round(y)))
    return [figure]


def _figure(result: CameraCalibration, number: int, caption: str, lines: list[Line]) -> Figure:
    keyframe = result.recording.keyframes[number]
    height, width = keyframe.rgb.shape[:2]
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(keyframe.rgb, cv2.COLOR_RGB2BGR))
    caption += f", at {result.recording.bag_times_s[keyframe.frame]:.1f} s"
    return Figure(caption, base64.b64encode(jpeg.data).decode(), width, height, lines)


def _ring(
    camera_to_world: np.ndarray, slope: float, lens: Lens, keyframe: Keyframe
) -> list[np.ndarray]:
    """The visible runs [N, 2] of the circle on the water at `slope`: height over range."""
    if np.isnan(camera_to_world).any():
        return []
    # From behind the camera, so that no run is cut where the circle closes.
    bearings = _BEARINGS + np.arctan2(-camera_to_world[1, 2], -camera_to_world[0, 2])
    rays = np.column_stack([np.cos(bearings), np.sin(bearings), np.full(len(bearings), -slope)])
    chosen, pixels = lens.pixels(unit(rays @ camera_to_world).T)
    points = fractions_of(pixels.T, lens.size) * keyframe.rgb.shape[1::-1]
    runs = np.split(points, np.flatnonzero(np.diff(chosen) > 1) + 1)
    return [np.vstack([run[::8], run[-1]]) for run in runs if len(run) > 1]


def _path(runs: list[np.ndarray], ending: str = "") -> str:
    return " ".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in run) + ending for run in runs)


def _outline(mask: np.ndarray, size_xy: tuple[int, int]) -> str:
    enlarged = cv2.resize(mask.astype(np.uint8), size_xy, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(enlarged, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return _path([contour.reshape(-1, 2) + 0.5 for contour in contours], "Z")
