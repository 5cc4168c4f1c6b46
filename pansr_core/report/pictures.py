"""The small JPEGs in a report."""

import base64
import math
from typing import NamedTuple

import cv2
import numpy as np

from pansr_core.evaluation.evaluator import WorstFrame
from pansr_core.structures.labels import Window

_JPEG_QUALITY = 80
_WORST_FRAME_SIDE_PX = 720
_MOST_BOXES = 200  # of each kind in one frame


class MarkedFrame(NamedTuple):
    frame: WorstFrame
    width_px: int
    height_px: int
    jpeg: bytes
    misses_xywh: list[tuple[float, ...]]
    false_alarms_xywh: list[tuple[float, ...]]


def thumbnail(rgb: np.ndarray, longest_side_px: int) -> bytes:
    """A JPEG of `rgb` [H, W, 3] uint8, made smaller if need be."""
    height, width, _ = rgb.shape
    scale = min(1, longest_side_px / max(height, width))
    size = (math.ceil(width * scale), math.ceil(height * scale))
    # Averaging all of a large picture takes milliseconds, and looks no better than this.
    stride = max(1, int(0.5 / scale))
    small = cv2.resize(rgb[::stride, ::stride], size, interpolation=cv2.INTER_AREA)
    bgr = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return jpeg.tobytes()


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def marked_frame(frame: WorstFrame) -> MarkedFrame:
    """The boxes are in pixels of the full picture, with a margin round each fault."""
    rgb = frame.picture()
    height, width, _ = rgb.shape
    margin_px = max(height, width) / 150

    def box_xywh(window: Window) -> tuple[float, ...]:
        rows, columns = window
        return (
            columns.start - margin_px,
            rows.start - margin_px,
            columns.stop - columns.start + 2 * margin_px,
            rows.stop - rows.start + 2 * margin_px,
        )

    return MarkedFrame(
        frame=frame,
        width_px=width,
        height_px=height,
        jpeg=thumbnail(rgb, _WORST_FRAME_SIDE_PX),
        misses_xywh=[box_xywh(window) for window in frame.misses[:_MOST_BOXES]],
        false_alarms_xywh=[box_xywh(window) for window in frame.false_alarms[:_MOST_BOXES]],
    )
