"""Every message that one frame gives, by topic."""

import functools
from collections.abc import Callable
from typing import Any

from pansr_core.drawing.overlay import draw_overlay
from pansr_core.messages import obstacles, planning
from pansr_core.messages.basics import Make, image_message, in_frame
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.scans.ground_grid import ground_grid
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.pipeline.camera import Perception

# Relative to the node's name, unless absolute.
TOPIC_TYPES = {
    "/tf": "tf2_msgs/TFMessage",
    "scan": "sensor_msgs/LaserScan",
    "scan_frd": "sensor_msgs/LaserScan",
    "obstacles": "pansr_ros/ObstacleArray",
    "detections": "vision_msgs/Detection2DArray",
    "costmap/mask": "sensor_msgs/Image",
    "costmap/points": "sensor_msgs/PointCloud2",
    "panoptic": "sensor_msgs/Image",
    "semantic": "sensor_msgs/Image",
    "markers": "visualization_msgs/MarkerArray",
    "overlay": "sensor_msgs/Image",
    "label_info": "vision_msgs/LabelInfo",
    "healthy": "std_msgs/Bool",
}


def scan_builders(
    make: Make, header: Any, scan: Scan | None, level_in_base: Pose, settings: NavigationSettings
) -> dict[str, Callable[[], Any]]:
    """The level frames, and the scans in them if there are any."""
    base = settings.base_frame
    name = settings.level_frame
    builders = {
        "/tf": lambda: planning.level_frames_message(make, header, level_in_base, base, name)
    }
    if scan:
        level, frd = (in_frame(make, header, n) for n in (name, name + planning.FRD_SUFFIX))
        builders["scan"] = lambda: planning.scan_message(make, level, scan)
        builders["scan_frd"] = lambda: planning.scan_message(make, frd, scan.for_mavros())
    return builders


def result_builders(
    make: Make, header: Any, perception: Perception, settings: NavigationSettings
) -> dict[str, Callable[[], Any]]:
    """The most urgent first. A topic that has nothing to say of this frame is left out."""
    frame, segmentation, navigation, _ = perception
    geometry = navigation.geometry
    scan = navigation.scan
    name = settings.level_frame
    level = in_frame(make, header, name)
    builders: dict[str, Callable[[], Any]] = {
        "obstacles": lambda: obstacles.obstacles_message(make, header, navigation, name),
        "detections": lambda: obstacles.detections_message(make, header, navigation),
        "panoptic": lambda: image_message(make, header, segmentation.panoptic),
        "semantic": lambda: image_message(make, header, segmentation.semantic),
        "overlay": lambda: image_message(
            make, header, draw_overlay(frame.rgb, segmentation, navigation)
        ),
    }
    if geometry:
        builders |= scan_builders(make, header, scan, geometry.view.level_in_base, settings)
        builders["markers"] = lambda: planning.markers_message(make, level, navigation)
    if geometry and scan:
        grid = functools.cache(
            lambda: ground_grid(segmentation, geometry.water, geometry.field, geometry.view)
        )
        builders["costmap/mask"] = lambda: image_message(make, level, grid()[0])
        builders["costmap/points"] = lambda: planning.cloud_message(make, level, grid()[1])
    return {topic: builders[topic] for topic in TOPIC_TYPES if topic in builders}
