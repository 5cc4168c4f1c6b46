"""Our results as messages. Every field is given, as not every message class has defaults."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pansr_core.classes import VOID_CLASS, Category
from pansr_core.segmentation import Obstacle

# make("sensor_msgs/Image", **fields) builds one message; a byte array is given as an ndarray.
Make = Callable[..., Any]

_ENCODINGS = {("uint8", 2): "mono8", ("uint16", 2): "mono16", ("uint8", 3): "rgb8"}


def image_message(make: Make, header: Any, pixels: np.ndarray) -> Any:
    """From [H, W] uint8 or uint16, or [H, W, 3] RGB."""
    height, width = pixels.shape[:2]
    return make(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding=_ENCODINGS[pixels.dtype.name, pixels.ndim],
        is_bigendian=0,
        step=pixels.nbytes // height,
        data=pixels.ravel().view(np.uint8),
    )


def label_info_message(
    make: Make, header: Any, classes: tuple[Category, ...], threshold: float
) -> Any:
    names = {category.id: category.name for category in classes} | {VOID_CLASS: "void"}
    class_map = [
        make("vision_msgs/VisionClass", class_id=id, class_name=names[id]) for id in sorted(names)
    ]
    return make("vision_msgs/LabelInfo", header=header, class_map=class_map, threshold=threshold)


def detections_message(make: Make, header: Any, obstacles: tuple[Obstacle, ...]) -> Any:
    pose = make(
        "geometry_msgs/Pose",
        position=make("geometry_msgs/Point", x=0.0, y=0.0, z=0.0),
        orientation=make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
    )
    unknown = make("geometry_msgs/PoseWithCovariance", pose=pose, covariance=np.zeros(36))

    def detection(obstacle: Obstacle) -> Any:
        hypothesis = make(
            "vision_msgs/ObjectHypothesis",
            class_id=obstacle.category.name,
            score=obstacle.confidence,
        )
        results = [
            make("vision_msgs/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=unknown)
        ]
        box = _box(make, obstacle)
        return make("vision_msgs/Detection2D", header=header, results=results, bbox=box, id="")

    return make(
        "vision_msgs/Detection2DArray", header=header, detections=[*map(detection, obstacles)]
    )


def obstacles_message(make: Make, header: Any, obstacles: tuple[Obstacle, ...]) -> Any:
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
        )
        for obstacle in obstacles
    ]
    return make("pansr_ros/ObstacleArray", header=header, obstacles=entries)


def _box(make: Make, obstacle: Obstacle) -> Any:
    left, top, right, bottom = obstacle.box_xyxy
    position = make("vision_msgs/Point2D", x=(left + right) / 2, y=(top + bottom) / 2)
    centre = make("vision_msgs/Pose2D", position=position, theta=0.0)
    return make(
        "vision_msgs/BoundingBox2D", center=centre, size_x=right - left, size_y=bottom - top
    )
