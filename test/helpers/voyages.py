"""Feeds the navigator with the simulation's exact labels."""

import numpy as np
from scipy.spatial.transform import Rotation

from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.navigator import Navigator
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.simulation.boat import CAMERA_MOUNT, calibration_of
from pansr_core.simulation.render import render
from pansr_core.structures.classes import FIRST_OBSTACLE_SEGMENT, LARS_CLASSES
from pansr_core.structures.segmentation import Obstacle, Segmentation

ROCKING = np.radians(8)


def quaternion(rotation):
    return tuple(Rotation.from_matrix(rotation).as_quat())


def exact_segmentation(labels):
    """Body k of the scene has segment id 1000 + k."""
    classes = {category.id: category for category in LARS_CLASSES}
    things = range(FIRST_OBSTACLE_SEGMENT, FIRST_OBSTACLE_SEGMENT + len(labels.segments) - 3)
    table = np.uint16([0, *(segment.category_id for segment in labels.segments[:3]), *things])
    obstacles = []
    for id, segment, window in zip(things, labels.segments[3:], labels.windows()[3:], strict=True):
        if window:
            rows, columns = window
            box_xyxy = (columns.start, rows.start, columns.stop, rows.stop)
            obstacles.append(Obstacle(id, classes[segment.category_id], 1.0, box_xyxy, 1, (0, 0)))
    return Segmentation(table[labels.indices], tuple(obstacles), LARS_CLASSES)


class Voyage:
    def __init__(self, size=(960, 540), sources=("imu", "odom"), **settings):
        self.size = size
        self.sources = sources
        self.sensors = Sensors(NavigationSettings(**settings))
        self.sensors.frames.add(
            "base_link", "camera", quaternion(CAMERA_MOUNT.rotation), CAMERA_MOUNT.position
        )
        self.navigator = Navigator(self.sensors)

    def look(self, scene, boat):
        rgb, labels = render(scene, boat.camera(*self.size), boat.time_s)
        return rgb, exact_segmentation(labels)

    def see(self, scene, boat, view=None, attitude_error=(0, 0)):
        self.sensors.calibration = calibration_of(boat.camera(*self.size))
        measured = quaternion(rotation_of(*np.add(boat.angles_rad, (*attitude_error, 0))))
        if "imu" in self.sources:
            self.sensors.imu.add(boat.time_s, measured)
        if "odom" in self.sources:
            self.sensors.odom.parent = "odom"
            self.sensors.odom.add(boat.time_s, measured, (*boat.position_m, 0))
        return self.navigator.update(*(view or self.look(scene, boat)), boat.time_s, "camera")


def bodies_of(navigation):
    return [obstacle.segment_id - FIRST_OBSTACLE_SEGMENT for obstacle in navigation.obstacles]


def from_camera(boat, points):
    """World points [N, 2] in the level frame."""
    offsets = np.asarray(points)[..., :2] - boat.camera(1, 1).position_m[:2]
    return offsets @ rotation_of(0, 0, boat.heading_rad)[:2, :2]


def corners_of(body, time_s):
    corners = np.vstack([part.corners_m for part in body.parts])
    return corners @ rotation_of(0, 0, body.heading_rad).T + (*body.position_at(time_s), 0)


def beam(scan, bearing_deg):
    return scan.ranges[np.abs(np.degrees(scan.bearings) - bearing_deg).argmin()]
