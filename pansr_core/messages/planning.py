"""Scans, their frames, the costmap cloud and markers."""

from typing import Any

import numpy as np

from pansr_core.messages.basics import Make, in_frame, point, transform_message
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
    lifetime = make("builtin_interfaces/Duration", sec=1)  # they go when the node falls silent
    red = make("std_msgs/ColorRGBA", r=1.0, g=0.2, b=0.2, a=0.9)

    def add(
        kind: int,
        name: str,
        track: int,
        place: tuple[float, ...],
        scale: tuple[float, ...],
        **fields: Any,
    ) -> None:
        pose = make(
            "geometry_msgs/Pose",
            position=point(make, place),
            orientation=make("geometry_msgs/Quaternion", w=1.0),
        )
        fields |= {
            "ns": name,
            "id": track % 2**31,
            "type": kind,
            "pose": pose,
            "scale": point(make, scale, "Vector3"),
        }
        markers.append(
            make("visualization_msgs/Marker", header=header, color=red, lifetime=lifetime, **fields)
        )

    positions = navigation.positions
    tracks = navigation.tracks
    ego = navigation.ego
    velocities = tracks.velocities_mps @ ego.rotation if ego.frame else tracks.velocities_mps
    for n in np.flatnonzero(np.isfinite(positions.ranges_m)):
        (x, y) = positions.xy_m[n]
        width = max(positions.widths_m[n], 0.3)
        track = int(tracks.ids[n])
        add(_CYLINDER, "obstacle", track, (x, y, 0.5), (width, width, 1))
        add(
            _TEXT,
            "name",
            track,
            (x, y, 2),
            (0, 0, 1),
            text=f"{navigation.obstacles[n].category.name} {track}",
        )
        if np.isfinite(velocities[n]).all():
            ends = [point(make, (0, 0)), point(make, velocities[n] * _ARROW_SECONDS)]
            add(_ARROW, "velocity", track, (x, y, 1), (0.2, 0.5, 0), points=ends)
    return make("visualization_msgs/MarkerArray", markers=markers)
