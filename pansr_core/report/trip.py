"""What a replay hands to its report. Times are seconds from the replay's start, as in the video."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# These bound the page, and what a replay keeps for it.
MOST_TRACK_ROWS = 2000
MOST_TRACK_PICTURES = 500
MOST_TRACK_PATHS = 150
MOST_SPELL_ROWS = 1000
MOST_SPELL_PICTURES = 150


class FrameSeries(NamedTuple):
    """One camera's processed frames, in order. Each array is [N], with NaN for not known."""

    times_s: np.ndarray
    obstacles: np.ndarray
    nearest_ranges_m: np.ndarray
    latencies_ms: np.ndarray
    has_scan: np.ndarray
    gaps_s: np.ndarray  # since this camera's frame before


class Approach(NamedTuple):
    """A track in the frame in which it was closest; without any range, in its first frame."""

    time_s: float
    camera: str
    range_m: float  # infinite without a range
    is_upper_bound: bool
    range_source: str
    bearing_rad: float  # positive to port


class Encounter(NamedTuple):
    track_id: int
    class_name: str
    colour: str  # a buoy's; otherwise empty
    closest: Approach
    first_s: float
    last_s: float
    frames: int
    jpeg: bytes | None
    path: np.ndarray  # [N, (time_s, x_m, y_m)] in the route's frame; may be empty


@dataclass(eq=False)
class BlindSpell:
    start_s: float
    end_s: float
    causes: list[str] = field(default_factory=list)
    camera: str = ""  # a blind one, whose picture `jpeg` is
    picture_s: float | None = None  # when that picture was taken
    jpeg: bytes | None = None

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class Route(NamedTuple):
    frame: str  # the odometry's; empty where places are relative to the boat
    own_path: np.ndarray  # [N, (time_s, x_m, y_m)], with NaN places where the odometry jumps
    occupied_xy_m: np.ndarray  # [M, 2], the centres of cells
    cell_m: float


class Trip(NamedTuple):
    series: dict[str, FrameSeries]  # by camera
    videos: dict[str, str]  # file names by camera
    encounters: list[Encounter]  # closest first
    spells: list[BlindSpell]  # in order of time
    route: Route
