"""One frame of one camera, in the terms that all sensors share."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.ranging.measurements import Measurements, Positions, camera_ranges
from pansr_core.navigation.tracking.own_motion import OwnPose, rotation_by
from pansr_core.navigation.tracking.polar import Polar, unit_vectors
from pansr_core.navigation.tracking.sweep import Detections, Sensor

UNKNOWN_TURN_RAD_PER_S = 0.25  # about any axis that nothing measures
_MEASURED_TURN_RAD_PER_S = 0.005
_MEASURED_TILT_RAD_PER_S = 0.002
_STEEPEST_RAD = 1.4
_LENS_DOUBT_RAD = 0.02


class CameraFrame(NamedTuple):
    name: str
    view: CameraPose
    pose: OwnPose

    @property
    def has_geometry(self) -> bool:
        """If not, `view` is a stand-in whose angles are only places in the picture."""
        return self.view.usable_range_m > 0

    def sensor(self) -> Sensor:
        view = self.view
        mount_m = rotation_by(self.pose.heading_rad) @ view.below_camera_m
        turn = _MEASURED_TURN_RAD_PER_S if self.pose.anchor else UNKNOWN_TURN_RAD_PER_S
        tilt = _MEASURED_TILT_RAD_PER_S if self.has_geometry else UNKNOWN_TURN_RAD_PER_S
        return Sensor(
            name=self.name,
            time_s=self.pose.time_s,
            position_m=self.pose.position_m + mount_m,
            mount_m=mount_m,
            least_nearness=view.error_rad / view.height_m,
            sway=(turn, tilt / view.height_m),
            is_aligned=self.has_geometry,
        )

    def detections(
        self, classes: np.ndarray, measurements: Measurements, positions: Positions
    ) -> Detections:
        view = self.view
        spans_rad = measurements.spans
        # Part of an obstacle may be hidden or missed, which moves its middle and its waterline.
        directions = self._polar(
            measurements.bearings,
            measurements.depressions,
            np.hypot(2 * view.pixel_rad + 0.002, 0.2 * spans_rad),
            np.hypot(view.error_rad, 0.1 * spans_rad),
        )
        rotation = rotation_by(self.pose.heading_rad)
        return Detections(
            classes=classes,
            spans_rad=spans_rad,
            directions=directions,
            xy_m=positions.xy_m @ rotation.T,
            covariances=rotation @ positions.covariances @ rotation.T,
            sources=self._is_from_range_sensor(measurements, positions).astype(int),
            is_upper_bound=measurements.is_upper_bound,
        )

    def at_same_pixels(self, directions: Polar, earlier: "CameraFrame") -> Polar:
        """An earlier frame's directions in this one, where only one of the two has geometry."""
        bearings_rad = directions.values[:, 0] - earlier.pose.heading_rad
        slopes = directions.values[:, 1] * earlier.view.height_m
        level_rays = np.column_stack([unit_vectors(bearings_rad), -slopes])
        rays = level_rays @ earlier.view.camera_to_level
        rays[:, :2] *= self.view.pixel_rad / earlier.view.pixel_rad
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)

        # The camera has turned since, and its lens differs most from a pinhole at the edges.
        turned_rad = UNKNOWN_TURN_RAD_PER_S * (self.pose.time_s - earlier.pose.time_s)
        distortion_rad = np.arccos(rays[:, 2].clip(-1, 1)) ** 3 / 4
        doubts_rad = np.hypot(_LENS_DOUBT_RAD + turned_rad, distortion_rad)
        bearing_doubts_rad = np.sqrt(directions.variances[:, 0])
        slope_doubts = np.sqrt(directions.variances[:, 1]) * earlier.view.height_m
        return self._polar(
            *self.view.angles(rays.T),
            np.hypot(doubts_rad, bearing_doubts_rad),
            np.hypot(doubts_rad, slope_doubts),
        )

    def _polar(
        self,
        bearings_rad: np.ndarray,
        depressions_rad: np.ndarray,
        bearing_errors_rad: np.ndarray,
        depression_errors_rad: np.ndarray,
    ) -> Polar:
        """From angles in the level frame and their standard deviations."""
        height_m = self.view.height_m
        slopes = np.tan(depressions_rad.clip(-_STEEPEST_RAD, _STEEPEST_RAD))
        nearness_errors = depression_errors_rad * (1 + slopes**2) / height_m
        return Polar(
            np.column_stack([bearings_rad + self.pose.heading_rad, slopes / height_m]),
            np.column_stack([bearing_errors_rad, nearness_errors]) ** 2,
        )

    def _is_from_range_sensor(self, measurements: Measurements, positions: Positions) -> np.ndarray:
        """Ranges that are not those of the camera alone."""
        by_camera_m, _ = camera_ranges(measurements, self.view)
        return np.isfinite(positions.ranges_m) & (positions.ranges_m != by_camera_m)
