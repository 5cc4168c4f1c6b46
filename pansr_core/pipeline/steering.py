"""The scan that a planner steers by: one camera's or all of theirs, and what is remembered."""

from typing import NamedTuple

from pansr_core.messages.camera_stream import Stamp
from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.scans.merged_scan import base_state, merge_scans
from pansr_core.navigation.scans.placement import Placement, motion_between, moved_scan
from pansr_core.pipeline.camera import Result


class Steering(NamedTuple):
    scan: Scan
    exposure: Stamp  # of its newest picture
    level_in_base: Pose
    base_frame: str  # as /tf spells it
    ego: EgoState  # of its level frame
    base: EgoState  # of the water below the base frame

    @classmethod
    def of_camera(cls, result: Result, local_map: LocalMap) -> "Steering":
        navigation = result.navigation
        assert navigation.scan and navigation.geometry
        scan = local_map.limit(navigation.scan, navigation.ego)
        view = navigation.geometry.view
        base = base_state(navigation)
        return cls(scan, result.exposure, view.level_in_base, view.base_frame, navigation.ego, base)

    @classmethod
    def merged(cls, results: tuple[Result, ...], local_map: LocalMap) -> "Steering":
        """`results` are oldest first."""
        scan, level_in_base = merge_scans([result.navigation for result in results])
        newest = results[-1].navigation
        assert newest.geometry
        base = base_state(newest)
        scan = local_map.limit(scan, base)
        base_frame = newest.geometry.view.base_frame
        return cls(scan, results[-1].exposure, level_in_base, base_frame, base, base)

    def scan_at(self, time_s: float, sensors: Sensors) -> Scan:
        """From where the boat has got to by then, as far as `sensors` tell."""
        now = sensors.ego_state(time_s)
        motion = now and motion_between(self.base, now)
        if not motion:
            return self.scan
        mount = motion_between(self.ego, self.base) or Placement()
        return moved_scan(self.scan, mount.inverse().then(motion).then(mount))
