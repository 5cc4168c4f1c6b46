"""Feeds the navigator with the simulation's exact labels and its lidar."""

import cv2
import numpy as np
from voyages import ROCKING, Voyage, corners_of, from_camera, quaternion

from pansr_core.bags.writer import header, make
from pansr_core.messages.range_sensors import RANGE_INPUTS
from pansr_core.navigation.geometry.poses import Pose, rotation_of
from pansr_core.navigation.navigator import Navigator
from pansr_core.navigation.ranging.range_sensors import RangeSensors
from pansr_core.simulation.boat import Boat
from pansr_core.simulation.range_sensors import LIDAR_MOUNT, Lidar, sweep, sweep_message
from pansr_core.simulation.scene import Body, Scene, Shore
from pansr_core.simulation.shapes import boat, buoy
from pansr_core.structures.classes import BOAT, BUOY

SMALL_LIDAR = Lidar(rings=32, columns=720, field_of_view_rad=np.radians(22))


def at_rest(time_s):
    return Boat(time_s)


class LidarVoyage(Voyage):
    def __init__(self, size=(480, 270), seed=0, **settings):
        super().__init__(size, **{"frozen_after_s": 0, "check_water_appearance": False} | settings)
        self.random = np.random.default_rng(seed)
        self.range_sensors = RangeSensors()
        self.navigator = Navigator(self.sensors, range_sensors=self.range_sensors)
        self.sensors.frames.add("base_link", "lidar", (0, 0, 0, 1), LIDAR_MOUNT.position)

    def hear(self, topic, message):
        RANGE_INPUTS[topic].read(self.range_sensors, message)

    def hear_points(self, points, stamp_s):
        self.hear("points", sweep_message(make, header(round(stamp_s * 1e9), "lidar"), points))

    def sweep(self, scene, start_s, lidar=SMALL_LIDAR, boat_at=at_rest):
        points = sweep(scene, lidar, boat_at, start_s, self.random)
        self.hear_points(points, start_s)
        return points


def true_range_m(body, own_boat):
    """To the nearest point of its outline from above."""
    corners = from_camera(own_boat, corners_of(body, own_boat.time_s)).astype(np.float32)
    return -cv2.pointPolygonTest(cv2.convexHull(corners), (0, 0), True)


def random_encounter(random, time_s):
    """Four boats and buoys from 8 to 60 m ahead at `time_s`, mostly before a shore."""
    bodies = []
    while len(bodies) < 4:
        range_m = random.uniform(8, 60)
        bearing = random.uniform(-0.45, 0.45)
        place = range_m * np.array([np.cos(bearing), np.sin(bearing)])
        if any(np.linalg.norm(place - body.position_at(time_s)) < 10 for body in bodies):
            continue  # they might lie within each other
        heading = random.uniform(0, 2 * np.pi)
        if random.random() < 0.5:
            kind = str(random.choice(["cone", "can", "ball", "pillar"]))
            bodies.append(Body(BUOY, buoy(random.uniform(0.8, 2), kind=kind), tuple(place)))
        else:
            velocity = random.uniform(0, 4) * np.array([np.cos(heading), np.sin(heading)])
            parts = boat(random.uniform(4, min(14, range_m * 0.6)))
            start = tuple(place - velocity * time_s)
            bodies.append(Body(BOAT, parts, start, heading, tuple(velocity)))
    shore = Shore((random.uniform(70, 110), 120), (random.uniform(70, 110), -120), 8, roughness=0)
    return Scene(tuple(bodies), (shore,) if random.random() < 0.7 else ())


def range_trial(seed, lidar, size, segment=None):
    """One picture from a boat that rolls, turns and does 3 m/s, with errors of mount and time.

    Gives the navigation, and the true range of each of its obstacles; `segment` is a model.
    """
    random = np.random.default_rng(seed)
    time_s = random.uniform(10, 70)
    turn_rate = random.normal(0, 0.1)

    def boat_at(at_s):
        since_s = at_s - time_s
        return Boat(at_s, (3 * since_s, 0), turn_rate * since_s, ROCKING)

    scene = random_encounter(random, time_s)
    voyage = LidarVoyage(size, seed)
    twist = rotation_of(*random.normal(0, np.radians(0.3), 3))
    mount = LIDAR_MOUNT.then(Pose(twist, random.normal(0, 0.03, 3)))
    start_s = time_s - 0.05 + random.uniform(-0.05, 0.05)
    points = sweep(scene, lidar._replace(mount=mount), boat_at, start_s, random)
    voyage.hear_points(points, start_s + random.normal(0, 0.01))

    attitude_error = (*random.normal(0, np.radians(0.5), 2), 0)
    voyage.sensors.odom.parent = "odom"
    for at_s in time_s + np.arange(-0.6, 0.2, 0.02):
        own = boat_at(at_s)
        measured = quaternion(rotation_of(*np.add(own.angles_rad, attitude_error)))
        voyage.sensors.imu.add(at_s, measured)
        voyage.sensors.odom.add(at_s, measured, (*own.position_m, 0))
    voyage.sources = ()

    exposed = boat_at(time_s + random.normal(0, 0.01))
    rgb, exact = voyage.look(scene, exposed)
    found = segment(rgb) if segment else exact
    navigation = voyage.see(scene, boat_at(time_s), (rgb, found))
    numbers = _most_overlapped(navigation, found, exact)
    truths_m = [true_range_m(scene.bodies[n], exposed) if n >= 0 else np.nan for n in numbers]
    return navigation, np.array(truths_m)


def _most_overlapped(navigation, found, exact):
    """The body under each obstacle's mask; negative for none."""
    numbers = []
    for obstacle in navigation.obstacles:
        counts = np.bincount(exact.panoptic[found.panoptic == obstacle.segment_id], minlength=1)
        numbers.append(int(counts.argmax()) - 1000)
    return numbers
