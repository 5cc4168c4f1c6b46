"""The part of the picture that shows the surroundings: not the own boat, not beyond the lens."""

import json
from pathlib import Path

import cv2
import numpy as np

from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.segmentation import Obstacle
from pansr_core.support.pictures import read_picture


class OwnBoat:
    def __init__(self, settings: NavigationSettings) -> None:
        self._polygon = (
            _parse_polygon(settings.own_boat_polygon) if settings.own_boat_polygon else None
        )
        path = settings.own_boat_mask
        self._picture = _read_mask(Path(path).expanduser()) if path else None

    def mask(self, size: tuple[int, int]) -> np.ndarray:
        mask = np.zeros(size, np.uint8)
        if self._picture is not None:
            cv2.resize(self._picture, size[::-1], mask, interpolation=cv2.INTER_NEAREST)
        if self._polygon is not None:
            cv2.fillPoly(mask, [(self._polygon * size[::-1]).round().astype(np.int32)], (1,))
        return mask.view(bool)


def _parse_polygon(text: str) -> np.ndarray:
    try:
        corners = np.array(json.loads(text), float)
    except (ValueError, TypeError):
        corners = np.empty(0)
    if corners.shape[1:] != (2,) or len(corners) < 3 or not ((corners >= 0) & (corners <= 1)).all():
        raise PansrError(
            "own_boat_polygon must be three or more corners in fractions of the picture's size, "
            "such as '[[0.3, 1], [0.5, 0.8], [0.7, 1]]'"
        )
    return corners


def _read_mask(path: Path) -> np.ndarray:
    brightness = read_picture(path).max(2)
    mask = brightness > brightness.max() / 2  # masks of 0 and 1 are as common as of 0 and 255
    if mask.all() or not mask.any():
        raise PansrError(f"own_boat_mask {path} must be white on the own boat and black elsewhere")
    return mask.view(np.uint8)


def quarter_turns(down: np.ndarray) -> int:
    """By which a picture is turned anticlockwise, if `down` (x, y) points to the near water."""
    return round(np.arctan2(down[0], down[1]) / (np.pi / 2)) % 4


class FieldOfView:
    def __init__(self, lens: Lens, own_boat: OwnBoat) -> None:
        self.lens = lens
        self._own_boat = own_boat.mask(lens.size)
        self._has_own_boat = bool(self._own_boat.any())
        visible = ~(self._own_boat | lens.without_rays())
        self.is_visible = visible  # [H, W]
        inner = cv2.erode(visible.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
        self.rim = np.flatnonzero(visible & ~inner.view(bool))  # as flat indices
        self._near_edges: dict[int, np.ndarray] = {}

    def near_edge(self, down: np.ndarray) -> np.ndarray:
        """[H, W]: the last visible pixel of each line that runs towards `down` (x, y)."""
        turns = quarter_turns(down)
        if turns not in self._near_edges:
            edge = np.zeros_like(self.is_visible)
            upward = np.rot90(self.is_visible, -turns)[::-1]
            marks = np.rot90(edge, -turns)[::-1]
            marks[upward.argmax(0), np.arange(marks.shape[1])] = True
            self._near_edges[turns] = edge
        return self._near_edges[turns]

    def is_own_boat(self, obstacle: Obstacle, panoptic: np.ndarray) -> bool:
        if not self._has_own_boat:
            return False
        left, top, right, bottom = map(int, obstacle.box_xyxy)
        window = np.s_[top : bottom + 1, left : right + 1]
        covered = self._own_boat[window]
        if obstacle.segment_id:
            covered = covered[panoptic[window] == obstacle.segment_id]
        return bool(np.count_nonzero(covered) > covered.size / 2)
