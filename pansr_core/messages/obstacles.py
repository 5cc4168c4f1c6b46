"""Obstacles as our own message and as vision_msgs."""

from typing import Any

import numpy as np

from pansr_core.messages.basics import Make, point
from pansr_core.navigation.geometry.poses import IDENTITY
from pansr_core.navigation.navigator import Navigation
from pansr_core.structures.classes import VOID_CLASS, Category
from pansr_core.structures.segmentation import Obstacle


def label_info_message(
    make: Make, header: Any, classes: tuple[Category, ...], threshold: float
) -> Any:
    names = {category.id: category.name for category in classes} | {VOID_CLASS: "void"}
    class_map = [
        make("vision_msgs/VisionClass", class_id=id, class_name=names[id]) for id in sorted(names)
    ]
    return make("vision_msgs/LabelInfo", header=header, class_map=class_map, threshold=threshold)


def obstacles_message(make: Make, header: Any, navigation: Navigation, level_frame: str) -> Any:
    positions = navigation.positions
    tracks = navigation.tracks
    entries = [
        make(
            "pansr_ros/Obstacle",
            segment_id=obstacle.segment_id,
            class_id=obstacle.category.id,
            class_name=obstacle.category.name,
            confidence=obstacle.confidence,
            bbox=_box(make, obstacle),
            area_px=obstacle.area_px,
            waterline_column=obstacle.waterline_xy[0],
            waterline_row=obstacle.waterline_xy[1],
            bearing_rad=float(navigation.bearings_rad[n]),
            range_m=float(positions.ranges_m[n]),
            range_is_upper_bound=bool(navigation.is_upper_bound[n]),
            width_m=float(positions.widths_m[n]),
            position=point(make, positions.xy_m[n]),
            position_covariance=positions.covariances[n].ravel(),
            track_id=int(tracks.ids[n]),
            track_position=point(make, tracks.xy_m[n]),
            velocity=point(make, tracks.velocities_mps[n], "Vector3"),
            velocity_covariance=tracks.velocity_covariances[n].ravel(),
            closest_distance_m=float(tracks.closest_distances_m[n]),
            closest_time_s=float(tracks.closest_times_s[n]),
            range_source=navigation.range_sources[n],
            colour=navigation.colours[n],
            colour_confidence=float(navigation.colour_confidences[n]),
        )
        for n, obstacle in enumerate(navigation.obstacles)
    ]
    level_frame = level_frame if navigation.geometry else ""
    return make(
        "pansr_ros/ObstacleArray",
        header=header,
        level_frame_id=level_frame,
        track_frame_id=navigation.ego.frame or level_frame,
        velocities_are_relative=not navigation.ego.frame,
        obstacles=entries,
    )


def detections_message(make: Make, header: Any, navigation: Navigation) -> Any:
    """A pose is in the header's frame, the camera's; its position is NaN without a range."""
    level = navigation.geometry.view.level_in_image_frame if navigation.geometry else IDENTITY
    axes = level.rotation[:, :2]
    places = navigation.positions.xy_m @ axes.T + level.position
    covariances = np.zeros((len(places), 6, 6))
    covariances[:, :3, :3] = axes @ navigation.positions.covariances @ axes.T
    upright = make("geometry_msgs/Quaternion", w=1.0)

    def detection(obstacle: Obstacle, place: np.ndarray, covariance: np.ndarray, track: int) -> Any:
        pose = make("geometry_msgs/Pose", position=point(make, place), orientation=upright)
        result = make(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=make(
                "vision_msgs/ObjectHypothesis",
                class_id=obstacle.category.name,
                score=obstacle.confidence,
            ),
            pose=make("geometry_msgs/PoseWithCovariance", pose=pose, covariance=covariance.ravel()),
        )
        return make(
            "vision_msgs/Detection2D",
            header=header,
            results=[result],
            bbox=_box(make, obstacle),
            id=str(track),
        )

    detections = map(detection, navigation.obstacles, places, covariances, navigation.tracks.ids)
    return make("vision_msgs/Detection2DArray", header=header, detections=list(detections))


def _box(make: Make, obstacle: Obstacle) -> Any:
    left, top, right, bottom = obstacle.box_xyxy
    position = make("vision_msgs/Point2D", x=(left + right) / 2, y=(top + bottom) / 2)
    centre = make("vision_msgs/Pose2D", position=position)
    return make(
        "vision_msgs/BoundingBox2D", center=centre, size_x=right - left, size_y=bottom - top
    )
