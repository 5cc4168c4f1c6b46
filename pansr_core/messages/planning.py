"""Scans, their frames, the costmap cloud and markers."""

from typing import Any

import numpy as np

from pansr_core.messages.basics import Make, in_frame, point, transform_message
from pansr_core.navigation.colour.palette import PAINTS_RGB, coloured_name
from pansr_core.navigation.geometry.poses import Pose
from pansr_core.navigation.navigator import Navigation
from pansr_core.navigation.scans.free_water import Scan

FRD_SUFFIX = "_frd"
_UPSIDE_DOWN = Pose(np.diag([1.0, -1, -1]), np.zeros(3))
_FLOAT32 = 7  # PointField's
# Marker's
_ARROW = 0
_CYLINDER = 3
_TEXT = 9
_DELETE_ALL = 3
_ARROW_SECONDS = 3
_NO_BUOY_RGB = (230, 60, 230)  # magenta, which no buoy has


def scan_message(make: Make, header: Any, scan: Scan) -> Any:
    bearings = scan.bearings
    return make(
        "sensor_msgs/LaserScan",
        header=header,
        angle_min=float(bearings[0]),
        angle_max=float(bearings[-1]),
        angle_increment=float(bearings[1] - bearings[0]),
        range_min=scan.range_min,
        range_max=scan.range_max,
        ranges=scan.ranges.astype(np.float32),
    )


def level_frames_message(
    make: Make, header: Any, level_in_base: Pose, base: str, level: str
) -> Any:
    links = [
        transform_message(make, in_frame(make, header, base), name, pose)
        for name, pose in (
            (level, level_in_base),
            (level + FRD_SUFFIX, level_in_base.then(_UPSIDE_DOWN)),
        )
    ]
    return make("tf2_msgs/TFMessage", transforms=links)


def cloud_message(make: Make, header: Any, points: np.ndarray) -> Any:
    """From float32 [H, W, 3]."""
    fields = [
        make("sensor_msgs/PointField", name=name, offset=4 * place, datatype=_FLOAT32, count=1)
        for place, name in enumerate("xyz")
    ]
    height, width, _ = points.shape
    return make(
        "sensor_msgs/PointCloud2", header=header, height=height, width=width, fields=fields,
        point_step=12, row_step=12 * width, data=points.ravel().view(np.uint8),
    )  # fmt: skip


def markers_message(make: Make, header: Any, navigation: Navigation) -> Any:
    """For each obstacle with a range: a post, its name, and where it will be in three seconds."""
    markers = [make("visualization_msgs/Marker", header=header, action=_DELETE_ALL)]
    for number in np.flatnonzero(np.isfinite(navigation.positions.ranges_m)):
        markers += _obstacle_markers(make, header, navigation, int(number))
    return make("visualization_msgs/MarkerArray", markers=markers)


def _obstacle_markers(make: Make, header: Any, navigation: Navigation, number: int) -> list[Any]:
    (x_m, y_m) = navigation.positions.xy_m[number]
    track = int(navigation.tracks.ids[number])
    colour = navigation.colours[number]
    (red, green, blue) = np.divide(PAINTS_RGB.get(colour, _NO_BUOY_RGB), 255).tolist()

    def marker(kind: int, name: str, z_m: float, scale: tuple[float, ...], **fields: Any) -> Any:
        upright = make("geometry_msgs/Quaternion", w=1.0)
        position = point(make, (x_m, y_m, z_m))
        return make(
            "visualization_msgs/Marker",
            header=header,
            ns=name,
            id=track % 2**31,
            type=kind,
            pose=make("geometry_msgs/Pose", position=position, orientation=upright),
            scale=point(make, scale, "Vector3"),
            color=make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=0.9),
            lifetime=make("builtin_interfaces/Duration", sec=1),  # gone when the node falls silent
            **fields,
        )

    width_m = max(navigation.positions.widths_m[number], 0.3)
    text = f"{coloured_name(navigation.obstacles[number], colour)} {track}"
    markers = [
        marker(_CYLINDER, "obstacle", 0.5, (width_m, width_m, 1)),
        marker(_TEXT, "name", 2, (0, 0, 1), text=text),
    ]
    velocity_mps = navigation.tracks.velocities_mps[number]
    if navigation.ego.frame:
        velocity_mps = velocity_mps @ navigation.ego.rotation  # into the level frame
    if np.isfinite(velocity_mps).all():
        ends = [point(make, (0, 0)), point(make, velocity_mps * _ARROW_SECONDS)]
        markers.append(marker(_ARROW, "velocity", 1, (0.2, 0.5, 0), points=ends))
    return markers
