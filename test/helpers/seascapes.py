"""Label images of a coast, worked out ray by ray, and a boat's sensor messages to go with them."""

import numpy as np

from pansr_core.bags.writer import header, make
from pansr_core.messages.basics import point, quaternion
from pansr_core.messages.sensors import read_imu, read_odometry
from pansr_core.navigation.geometry.poses import rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.georeference import Georeferencer
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.simulation.boat import calibration_of
from pansr_core.simulation.scene import Camera
from pansr_core.structures.classes import LARS_CLASSES, SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.segmentation import Segmentation

CAMERA = Camera(320, 240)
_ROWS, _COLUMNS = np.indices((CAMERA.height, CAMERA.width))
_PIXELS = np.stack([_COLUMNS.ravel(), _ROWS.ravel(), np.ones(_ROWS.size)])
_RAYS = CAMERA.pixel_to_ray @ _PIXELS  # in the camera's body frame
_RAYS /= np.linalg.norm(_RAYS, axis=0)


def turned(roll_deg=0.0, pitch_deg=0.0, yaw_deg=0.0):
    return rotation_of(*np.radians([roll_deg, pitch_deg, yaw_deg]))


def coast(rotation=None, shore_deg=0.0, skyline_deg=0.0):
    """The picture and the labels of land all round, from `shore_deg` below the horizon up."""
    up = (turned() if rotation is None else rotation)[2]
    elevations_deg = np.degrees(np.arcsin(up @ _RAYS)).reshape(_ROWS.shape)
    bands = [elevations_deg < -shore_deg, elevations_deg < skyline_deg]
    labels = np.select(bands, [WATER.id, STATIC_OBSTACLE.id], SKY.id).astype(np.uint16)
    grey = np.select(bands, [110, 60], 210).astype(np.uint8)
    return np.dstack([grey] * 3), Segmentation(labels, (), LARS_CLASSES)


def stamped(time_s, frame):
    return header(round(time_s * 1e9), frame)


def imu_message(time_s, rotation, force=(0, 0, 0), rate=(0, 0, 0), frame="imu"):
    """Without a rotation, it says that it has no orientation."""
    fields = {
        "header": stamped(time_s, frame),
        "linear_acceleration": point(make, force, "Vector3"),
        "angular_velocity": point(make, rate, "Vector3"),
    }
    if rotation is None:
        return make("sensor_msgs/Imu", orientation_covariance=np.full(9, -1.0), **fields)
    return make("sensor_msgs/Imu", orientation=quaternion(make, rotation), **fields)


def odometry_message(time_s, rotation, position=(0, 0), frame="odom"):
    pose = make(
        "geometry_msgs/Pose", position=point(make, position), orientation=quaternion(make, rotation)
    )
    return make(
        "nav_msgs/Odometry",
        header=stamped(time_s, frame),
        child_frame_id="base_link",
        pose=make("geometry_msgs/PoseWithCovariance", pose=pose),
    )


class Lookout:
    """A level camera 2 m above the water."""

    def __init__(self, **settings):
        usual = {"mount": "parameters", "water_z": -2}
        self.sensors = Sensors(NavigationSettings(**usual | settings))
        self.sensors.calibration = calibration_of(CAMERA)
        self._georeferencer = Georeferencer(self.sensors, False)

    def imu(self, *arguments, **options):
        read_imu(self.sensors, imu_message(*arguments, **options))
        return self

    def odom(self, *arguments, **options):
        read_odometry(self.sensors, odometry_message(*arguments, **options))
        return self

    def see(self, view, time_s=1.0, frame="camera"):
        return self._georeferencer.update(*view, time_s, frame)
