"""The boat's memory of its surroundings. It only ever shortens beams."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.ego_state import ON_BOARD, EgoState
from pansr_core.navigation.map.blind_zone import near_edges_m
from pansr_core.navigation.map.marks import MARK, Observation, updated_marks
from pansr_core.navigation.map.settings import MapSettings
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.scans.merged_scan import base_state, seen_ranges_m
from pansr_core.navigation.scans.placement import Placement, motion_between, with_obstacles

_MOST_MARKS = 10_000
_PASSING_MEMORY_S = 1.0
_COASTING_MEMORY_S = 10.0
_COASTING_ERROR = 0.1  # of the distance
_LONGEST_BRIDGE_S = 1.5  # between two scans whose poses cannot be compared
_VIEW_INTERVAL_S = 0.5
_UNSEEN_S = 0.15
_BODY_RANGE_M = 15
_BODY_RADIUS_M = 0.25
_BODY_DEPTHS_M = np.array([0.5, 1, 1.5])


class View(NamedTuple):
    """The water that one scan showed."""

    camera: str
    time_s: float
    placement: Placement  # of its level frame
    scan: Scan
    near_edges_m: np.ndarray


@dataclass(frozen=True, eq=False)
class LocalMap:
    """Immutable, so that any thread may read it. Places are in the level frame of `ego`."""

    ego: EgoState = ON_BOARD  # of the water below the base frame
    time_s: float = -np.inf
    marks: np.ndarray = field(default_factory=lambda: np.zeros(0, MARK))
    views: tuple[View, ...] = ()  # oldest first
    odometry_s: float = -np.inf  # when there last was any
    velocity_mps: complex = 0  # then, in the level frame

    def updated(
        self, camera: str, navigation: Navigation, time_s: float, settings: MapSettings
    ) -> "LocalMap":
        """With one camera's frame that has a scan, exposed at `time_s`."""
        assert navigation.scan and navigation.geometry
        geometry = navigation.geometry
        has_clock_jumped = any(v.camera == camera and v.time_s > time_s for v in self.views)
        earlier = LocalMap() if has_clock_jumped else self
        moved = earlier._moved_to(base_state(navigation), time_s, settings).aged(time_s, settings)

        edges_m = near_edges_m(geometry.field, geometry.view)
        mount = Placement(complex(*geometry.view.below_camera_m))
        observation = Observation.of(navigation, navigation.scan, edges_m)
        marks = updated_marks(_placed(moved.marks, mount.inverse()), observation, time_s)
        marks = _placed(marks, mount)
        if len(marks) > _MOST_MARKS:
            marks = marks[np.argpartition(np.abs(marks["place_m"]), _MOST_MARKS)[:_MOST_MARKS]]
        seen = navigation.scan._replace(ranges=seen_ranges_m(navigation))
        view = View(camera, time_s, mount, seen, edges_m)
        return replace(moved, marks=marks, views=_with_view(moved.views, view))

    def aged(self, time_s: float, settings: MapSettings) -> "LocalMap":
        """Without what is too old by then."""
        seen_s = self.marks["seen_s"]
        memories_s = np.where(self.marks["velocity_mps"] != 0, _COASTING_MEMORY_S, np.inf)
        memories_s[self.marks["is_passing"]] = _PASSING_MEMORY_S
        is_kept = time_s - seen_s <= np.minimum(memories_s, settings.map_memory_s)
        # Without odometry the boat's travel is not known, and places soon go wrong.
        if not self.ego.frame:
            is_kept &= time_s - np.maximum(seen_s, self.odometry_s) <= settings.map_short_memory_s
        is_kept &= seen_s - time_s < settings.map_memory_s + _LONGEST_BRIDGE_S
        views = (v for v in self.views if abs(time_s - v.time_s) <= settings.map_short_memory_s)
        return replace(self, marks=self.marks[is_kept], views=tuple(views))

    def placement_in(self, ego: EgoState) -> Placement | None:
        """Of the map's level frame in that of `ego`; None if the two cannot be compared."""
        return motion_between(self.ego, ego)

    def limit(self, scan: Scan, ego: EgoState) -> Scan:
        """`scan`, of the level frame `ego`, with its beams ended at every remembered obstacle."""
        placement = self.placement_in(ego) or Placement()
        places_m, radii_m = self.discs()
        return with_obstacles(scan, placement.to_parent(places_m), radii_m)

    def discs(self) -> tuple[np.ndarray, np.ndarray]:
        """The places [N] and radii [N] of what is taken to be solid."""
        marks = self.marks
        # A mark lies before its obstacle. From abeam, what is behind the mark must block too.
        is_unseen = (self.time_s - marks["seen_s"] > _UNSEEN_S) & (marks["misses"] == 0)
        unseen = marks[is_unseen & (np.abs(marks["place_m"]) < _BODY_RANGE_M)]
        bodies_m = (unseen["place_m"] + _BODY_DEPTHS_M[:, None] * unseen["direction"]).ravel()
        coasted_m = np.abs(marks["velocity_mps"]) * np.maximum(self.time_s - marks["seen_s"], 0)
        own_radii_m = marks["radius_m"] + _COASTING_ERROR * coasted_m
        radii_m = np.concatenate([own_radii_m, np.full(len(bodies_m), _BODY_RADIUS_M)])
        return np.concatenate([marks["place_m"], bodies_m]), radii_m

    def _moved_to(self, ego: EgoState, time_s: float, settings: MapSettings) -> "LocalMap":
        elapsed_s = time_s - self.time_s
        motion = motion_between(self.ego, ego)
        is_measured = motion is not None and bool(ego.frame)
        # Through a gap or a jump in the odometry, the boat is taken to have kept its speed.
        if not is_measured and abs(time_s - self.odometry_s) <= settings.map_short_memory_s:
            travel = Placement(-self.velocity_mps * elapsed_s)
        else:
            travel = Placement()
        if motion is None and abs(elapsed_s) > _LONGEST_BRIDGE_S:
            moved = LocalMap(ego, time_s)
        else:
            placement = (motion or Placement()).then(travel)
            views = tuple(v._replace(placement=placement.then(v.placement)) for v in self.views)
            marks = _placed(self.marks, placement)
            marks["place_m"] += marks["velocity_mps"] * elapsed_s
            moved = replace(self, ego=ego, time_s=time_s, marks=marks, views=views)
        if not ego.frame:
            return moved
        velocity_mps = complex(*(ego.velocity_mps @ ego.rotation))
        if not np.isfinite(velocity_mps):
            velocity_mps = moved.velocity_mps
        return replace(moved, odometry_s=time_s, velocity_mps=velocity_mps)


def _placed(marks: np.ndarray, placement: Placement) -> np.ndarray:
    placed = marks.copy()
    placed["place_m"] = placement.to_parent(marks["place_m"])
    placed["direction"] *= placement.turn
    placed["velocity_mps"] *= placement.turn
    return placed


def _with_view(views: tuple[View, ...], newest: View) -> tuple[View, ...]:
    """A camera's newest view replaces the one before, unless that is far from its own elder."""
    own = [view for view in views if view.camera == newest.camera]
    is_spare = len(own) > 1 and own[-1].time_s - own[-2].time_s < _VIEW_INTERVAL_S
    return (*(view for view in views if not (is_spare and view is own[-1])), newest)
