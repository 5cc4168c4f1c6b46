"""The messages that results give. Each is built only when its function is called."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pansr_core.drawing.overlay import draw_overlay
from pansr_core.messages import obstacles, planning
from pansr_core.messages.basics import Make, header_message, image_message, jpeg_message
from pansr_core.messages.camera_stream import Stamp
from pansr_core.messages.maps import map_message
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.map.occupancy import rolling_grid
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.scans.ground_grid import ground_grid
from pansr_core.navigation.scans.placement import Placement
from pansr_core.pipeline.frames import Perception
from pansr_core.pipeline.parameters import Parameters
from pansr_core.pipeline.steering import Steering
from pansr_core.pipeline.topics import TOPIC_TYPES

Builders = list[tuple[str, Callable[[], Any]]]  # with their topics

# Nav2 holds a scan back until /tf reaches 0.05 s past its stamp. No usual frame period is this.
_FRAMES_AHEAD_NS = 61_700_000


def draw_perception(perception: Perception) -> np.ndarray:
    """The overlay, [H, W, 3] uint8."""
    frame, segmentation, navigation, local_map = perception
    return draw_overlay(frame.rgb, segmentation, navigation, local_map)


def scan_builders(
    make: Make,
    exposure: Stamp,
    scan: Scan | None,
    level_in_base: Pose,
    base_frame: str,
    level_frame: str,
) -> Builders:
    """The level frames, and the scan in them if there is one."""

    def frames(time_ns: int) -> Any:
        header = header_message(make, time_ns, base_frame)
        return planning.level_frames_message(make, header, level_in_base, base_frame, level_frame)

    builders: Builders = [
        ("/tf", lambda: frames(exposure.time_ns + _FRAMES_AHEAD_NS)),
        ("/tf", lambda: frames(exposure.time_ns)),
    ]
    if scan:
        level = header_message(make, exposure.time_ns, level_frame)
        builders.append(("scan", lambda: planning.scan_message(make, level, scan)))
    return builders


def mavros_scan_message(make: Make, exposure: Stamp, scan: Scan, parameters: Parameters) -> Any:
    header = header_message(make, exposure.time_ns, parameters.level_frame + planning.FRD_SUFFIX)
    return planning.scan_message(make, header, scan.for_mavros())


def local_map_message(
    make: Make, local_map: LocalMap, steering: Steering, parameters: Parameters
) -> Any:
    """In the odometry's frame, or else in the level frame of `steering`."""
    if local_map.ego.frame:
        placement = Placement.of(local_map.ego)
    else:
        placement = local_map.placement_in(steering.ego) or Placement()
    frame = local_map.ego.frame or parameters.level_frame
    header = header_message(make, steering.exposure.time_ns, frame)
    return map_message(make, header, rolling_grid(local_map, placement, parameters))


def frame_builders(make: Make, perception: Perception) -> Builders:
    """The most urgent first. A topic that has nothing to say of this frame is left out."""
    frame, segmentation, navigation, _ = perception
    level_frame = frame.parameters.level_frame
    header = header_message(make, *frame.stamp)
    level = header_message(make, frame.exposure.time_ns, level_frame)
    overlay = functools.cache(lambda: draw_perception(perception))
    builders: Builders = [
        ("obstacles", lambda: obstacles.obstacles_message(make, header, navigation, level_frame)),
        ("detections", lambda: obstacles.detections_message(make, header, navigation)),
        ("panoptic", lambda: image_message(make, header, segmentation.panoptic)),
        ("semantic", lambda: image_message(make, header, segmentation.semantic)),
        ("overlay", lambda: image_message(make, header, overlay())),
        ("overlay/compressed", lambda: jpeg_message(make, header, overlay())),
    ]
    if geometry := navigation.geometry:
        builders += scan_builders(
            make,
            frame.exposure,
            navigation.scan,
            geometry.view.level_in_base,
            geometry.view.base_frame,
            level_frame,
        )
        builders.append(("markers", lambda: planning.markers_message(make, level, navigation)))
    if geometry and navigation.scan:
        grid = functools.cache(
            lambda: ground_grid(
                segmentation, geometry.water, geometry.field, geometry.view, navigation.is_unknown
            )
        )
        builders.append(("costmap/mask", lambda: image_message(make, level, grid()[0])))
        builders.append(("costmap/points", lambda: planning.cloud_message(make, level, grid()[1])))
    return sorted(builders, key=lambda builder: list(TOPIC_TYPES).index(builder[0]))
