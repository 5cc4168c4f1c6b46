"""What the boat met: each track's closest approach, its path and a picture of it."""

import math
from collections import Counter

import cv2
import numpy as np

from pansr_core.navigation.colour.classifier import UNKNOWN
from pansr_core.pipeline.frames import Perception
from pansr_core.replay.gallery import Gallery, Rank
from pansr_core.replay.route import Trail
from pansr_core.report.pictures import thumbnail
from pansr_core.report.trip import MOST_TRACK_PICTURES, MOST_TRACK_ROWS, Approach, Encounter

_MOST_PATH_POINTS = 100
_PICTURE_SIDE_PX = 144
_PICTURE_ASPECT = 4 / 3
_LEAST_WINDOW_PX = 48  # in height
_WINDOW_PER_BOX = 1.4
_RETAKE_GROWTH = 1.25  # of its area
_SURELY_ENDED_S = 10  # after track_memory_s


class _Track:
    def __init__(self, first: Approach) -> None:
        self.closest = first
        self.first_s = first.time_s
        self.last_s = first.time_s
        self.frames = 0
        self.class_names: Counter[str] = Counter()
        self.colour = ""
        self.pictured_area_px = 0
        self.trail = Trail(_MOST_PATH_POINTS)

    @property
    def rank(self) -> Rank:
        """Closest first; of those without a range, the longest seen."""
        return (self.closest.range_m, -self.frames, self.first_s)


class EncounterLog:
    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}  # by id
        self._gallery = Gallery(MOST_TRACK_PICTURES)
        self._prune_at = 2 * MOST_TRACK_ROWS

    def add(self, perception: Perception) -> None:
        for number in range(len(perception.navigation.obstacles)):
            self._add_obstacle(perception, number)
        if len(self._tracks) > self._prune_at:
            frame = perception.frame
            self._prune(frame.started_s - frame.parameters.track_memory_s - _SURELY_ENDED_S)

    def encounters(self, frame: str) -> list[Encounter]:
        """Closest first. Only paths in `frame` are given; "" is relative to the boat."""
        pictures = self._gallery.pictures()
        return [
            Encounter(
                track_id=track_id,
                class_name=track.class_names.most_common(1)[0][0],
                colour=track.colour,
                closest=track.closest,
                first_s=track.first_s,
                last_s=track.last_s,
                frames=track.frames,
                jpeg=pictures.get(track_id),
                path=track.trail.points() if track.trail.frame == frame else np.zeros((0, 3)),
            )
            for track_id, track in self._closest().items()
        ]

    def _add_obstacle(self, perception: Perception, number: int) -> None:
        navigation = perception.navigation
        obstacle = navigation.obstacles[number]
        track_id = int(navigation.tracks.ids[number])
        approach = _approach(perception, number)
        if track_id not in self._tracks:
            self._tracks[track_id] = _Track(approach)
        track = self._tracks[track_id]
        if approach.range_m < track.closest.range_m:
            track.closest = approach
        track.last_s = approach.time_s
        track.frames += 1
        track.class_names[obstacle.category.name] += 1
        colour = navigation.colours[number]
        if colour not in ("", UNKNOWN) or not track.colour:
            track.colour = colour
        x_m, y_m = navigation.tracks.xy_m[number].tolist()
        track.trail.add(approach.time_s, x_m, y_m, navigation.ego)

        def take_picture() -> bytes:
            track.pictured_area_px = obstacle.area_px
            return _close_up(perception.frame.rgb, obstacle.box_xyxy)

        # At its closest, an obstacle is often half out of the picture. At its largest, it is not.
        has_grown = obstacle.area_px > _RETAKE_GROWTH * track.pictured_area_px
        self._gallery.offer(track_id, track.rank, take_picture, retake=has_grown)

    def _closest(self) -> dict[int, _Track]:
        ranked = sorted(self._tracks.items(), key=lambda entry: entry[1].rank)
        return dict(ranked[:MOST_TRACK_ROWS])

    def _prune(self, ended_s: float) -> None:
        """Forgets those that will not be listed, unless they were seen after `ended_s`."""
        alive = {key: track for key, track in self._tracks.items() if track.last_s > ended_s}
        self._tracks = self._closest() | alive
        self._prune_at = len(self._tracks) + MOST_TRACK_ROWS


def _approach(perception: Perception, number: int) -> Approach:
    navigation = perception.navigation
    range_m = float(navigation.positions.ranges_m[number])
    return Approach(
        time_s=perception.frame.started_s,
        camera=perception.frame.camera,
        range_m=range_m if math.isfinite(range_m) else math.inf,
        is_upper_bound=bool(navigation.is_upper_bound[number]),
        range_source=navigation.range_sources[number],
        bearing_rad=float(navigation.bearings_rad[number]),
    )


def _close_up(rgb: np.ndarray, box_xyxy: tuple[float, float, float, float]) -> bytes:
    """A JPEG of the box and what is round it, with the box outlined."""
    left, top, right, bottom = map(round, box_xyxy)
    box_height_px = max(bottom - top, (right - left) / _PICTURE_ASPECT)
    height_px = max(_WINDOW_PER_BOX * box_height_px, _LEAST_WINDOW_PX)
    rows = _window((top + bottom) / 2, height_px, rgb.shape[0])
    columns = _window((left + right) / 2, _PICTURE_ASPECT * height_px, rgb.shape[1])
    window = rgb[rows, columns].copy()
    thickness = max(1, round(window.shape[1] / _PICTURE_SIDE_PX))
    margin = 2 * thickness
    first_corner = (left - columns.start - margin, top - rows.start - margin)
    last_corner = (right - columns.start + margin, bottom - rows.start + margin)
    cv2.rectangle(window, first_corner, last_corner, (255, 255, 255), thickness)
    return thumbnail(window, _PICTURE_SIDE_PX)


def _window(middle_px: float, length_px: float, side_px: int) -> slice:
    """Moved, and if need be shortened, to lie within the picture."""
    length = min(round(length_px), side_px)
    start = min(max(round(middle_px - length / 2), 0), side_px - length)
    return slice(start, start + length)
