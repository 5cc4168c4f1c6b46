"""The tree of /tf_static and /tf."""

import math
import threading
from typing import NamedTuple

from pansr_core.navigation.faults import BlindError, NotSetUpError
from pansr_core.navigation.geometry.poses import (
    IDENTITY,
    Pose,
    PoseHistory,
    Quaternion,
    Vector,
    is_usable,
)

_MOST_TF_LINKS = 256  # some nodes name a new frame for everything that they detect
_MOST_TF_SAMPLES = 2000
_LEAST_MOTION = 1e-5  # in metres, or in a quaternion's units
_LEAST_TIMEOUT_S = 3  # for a link on /tf that has never moved
_TIMEOUT_PERIODS = 5


class _StaticLink(NamedTuple):
    parent: str
    pose: Pose


class _TfLink(PoseHistory):
    """A link on /tf. Until it moves, it counts as fixed, whatever its rate and its clock."""

    def __init__(self, parent: str, child: str, quaternion: Quaternion, position: Vector) -> None:
        super().__init__(_MOST_TF_SAMPLES)
        self.parent = parent
        self.child = child
        self.has_moved = False
        self.is_used = False
        self._first = (*quaternion, *position)
        self._first_negated = (*(-value for value in quaternion), *position)
        self._period_s = 0.0
        self._was_current = False

    def add(self, time_s: float, quaternion: Quaternion, position: Vector = (0, 0, 0)) -> None:
        values = (*quaternion, *position)
        if not self.has_moved:
            motion = min(math.dist(values, self._first), math.dist(values, self._first_negated))
            self.has_moved = motion > _LEAST_MOTION
            newest_s = self.newest_s
            if newest_s is not None and time_s > newest_s:
                self._period_s = time_s - newest_s
        self.append(time_s, values)

    def pose_at(self, time_s: float) -> Pose:
        self.is_used = True
        age_s = time_s - (self.newest_s or 0)
        pose = self.at(time_s) if self.has_moved else self._fixed_pose(age_s)
        if pose is None:
            raise BlindError(
                f"stale transform: /tf has no link from '{self.parent}' to '{self.child}' near the "
                f"image's stamp; its newest is {-age_s:+.1f} s from it"
            )
        return pose

    def _fixed_pose(self, age_s: float) -> Pose | None:
        """None once a link that was repeated has stopped: it may be a gimbal's that stood still."""
        timeout_s = max(_LEAST_TIMEOUT_S, _TIMEOUT_PERIODS * self._period_s)
        if self._period_s and abs(age_s) <= timeout_s:
            self._was_current = True
        if self._was_current and age_s > timeout_s:
            return None
        return Pose.of(self._first[:4], self._first[4:])


_Link = _StaticLink | _TfLink


class Route(NamedTuple):
    """The links from a sensor's frame and from the base frame up to their common ancestor."""

    frame: str
    base: str  # both as the tree spells them
    from_frame: list[_Link]
    from_base: list[_Link]

    @property
    def links(self) -> list[_Link]:
        return self.from_frame + self.from_base

    @property
    def has_moved(self) -> bool:
        return any(isinstance(link, _TfLink) and link.has_moved for link in self.links)

    def pose_at(self, time_s: float) -> Pose:
        """Of `frame` in `base`. Raises BlindError if a link is stale."""
        return _chain(self.from_base, time_s).inverse().then(_chain(self.from_frame, time_s))


def _chain(links: list[_Link], time_s: float) -> Pose:
    pose = IDENTITY
    for link in links:
        step = link.pose_at(time_s) if isinstance(link, _TfLink) else link.pose
        pose = step.then(pose)
    return pose


def plain_name(frame: str) -> str:
    """Without ROS 1's leading slash, and with slashes for Gazebo's scopes."""
    return frame.lstrip("/").replace("::", "/")


class FrameTree:
    """One thread may add links while another looks them up."""

    def __init__(self) -> None:
        self._static: dict[str, _StaticLink] = {}
        self._tf: dict[str, _TfLink] = {}  # the one heard longest ago comes first
        self._lock = threading.Lock()

    def add(self, parent: str, child: str, quaternion: Quaternion, position: Vector) -> None:
        """A link of /tf_static."""
        if is_usable(quaternion, position):
            link = _StaticLink(plain_name(parent), Pose.of(quaternion, position))
            with self._lock:
                self._static[plain_name(child)] = link

    def add_stamped(
        self, time_s: float, parent: str, child: str, quaternion: Quaternion, position: Vector
    ) -> None:
        """A link of /tf."""
        if not is_usable(quaternion, position):
            return
        parent = plain_name(parent)
        child = plain_name(child)
        with self._lock:
            link = self._tf.pop(child, None)
            if link is None or link.parent != parent:
                link = _TfLink(parent, child, quaternion, position)
            link.add(time_s, quaternion, position)
            self._tf[child] = link
            if len(self._tf) > _MOST_TF_LINKS:
                unused = (name for name, link in self._tf.items() if not link.is_used)
                del self._tf[next(unused, child)]

    def pose(self, frame: str, base: str, time_s: float = 0) -> Pose | None:
        """Of `frame` in `base`, if they are connected."""
        route = self.route(frame, base)
        return route.pose_at(time_s) if route else None

    def route(self, frame: str, base: str) -> Route | None:
        """A robot's prefix, as in boat/base_link, may be missing from `frame` and from `base`."""
        frame = plain_name(frame)
        base = plain_name(base)
        with self._lock:
            if route := self._prefixed_route(frame, base):
                return route
            bases = {name for name in (*self._names(), frame) if name.endswith(f"/{base}")}
            routes = [found for name in bases if (found := self._prefixed_route(frame, name))]
        if len({route.frame for route in routes}) > 1:
            names = ", ".join(sorted(route.base for route in routes))
            raise NotSetUpError(f"several robots have a frame '{frame}': set base_frame to {names}")
        # Robots that share a map are connected too, but by more links.
        return min(routes, key=lambda route: (len(route.links), route.base), default=None)

    def children(self, frame: str) -> list[str]:
        with self._lock:
            fixed = {child for child, link in self._static.items() if link.parent == frame}
            moving = {child for child, link in self._tf.items() if link.parent == frame}
        return sorted(fixed | moving)

    def _names(self) -> set[str]:
        links: list[_Link] = [*self._static.values(), *self._tf.values()]
        return {*self._static, *self._tf, *(link.parent for link in links)}

    def _prefixed_route(self, frame: str, base: str) -> Route | None:
        theirs = self._ancestors(base)
        scopes = base.split("/")[:-1]
        for count in range(len(scopes) + 1):
            name = "/".join([*scopes[:count], frame])
            for ancestor, links in self._ancestors(name).items():
                if ancestor in theirs:
                    return Route(name, base, links, theirs[ancestor])
        return None

    def _ancestors(self, frame: str) -> dict[str, list[_Link]]:
        """The links up to each, nearest first."""
        ancestors: dict[str, list[_Link]] = {frame: []}
        while (link := self._link_above(frame)) and link.parent not in ancestors:
            ancestors[link.parent] = [*ancestors[frame], link]
            frame = link.parent
        return ancestors

    def _link_above(self, frame: str) -> _Link | None:
        stamped = self._tf.get(frame)
        if stamped and stamped.has_moved:
            return stamped
        return self._static.get(frame) or stamped
