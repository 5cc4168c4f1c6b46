"""What one range sensor says about one camera's picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.ranging.agreement import Agreement
from pansr_core.navigation.ranging.association import Matches, match_returns
from pansr_core.navigation.ranging.levelling import Exposure, levelled, range_sensor_mount
from pansr_core.navigation.ranging.measurements import Measurements
from pansr_core.navigation.ranging.range_sensors import RangeSensor
from pansr_core.navigation.ranging.solids import find_solids
from pansr_core.navigation.ranging.windows import obstacle_windows
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.structures.segmentation import Obstacle

_OLDEST_S = 0.5  # between a reading and the picture
_SPEED_MPS = 2.0  # the deviation of motion in that time that nothing has measured
_LEAST_ERROR_M = 0.1  # of the mount, and of which point is the nearest
_LIDAR_ERROR_SHARE = 0.005
_STEREO_ERROR_PER_M = 0.003  # times the range squared: 5 % at 15 m
_MISSED_WITHIN_M = 30.0  # a sensor that works sees a nearer obstacle
_LEAST_STRAY_BEAMS = 2


class CameraFindings(NamedTuple):
    """What one picture shows by itself."""

    exposure: Exposure
    lens: Lens
    panoptic: np.ndarray
    obstacles: Sequence[Obstacle]
    measurements: Measurements
    scan: Scan | None


class MeasuredRanges(NamedTuple):
    source: str  # lidar or depth
    ranges_m: np.ndarray  # one for each obstacle; NaN without returns
    errors_m: np.ndarray  # their standard deviations
    beams_m: np.ndarray  # [BEAMS]: before the nearest solid return; +inf without one
    is_disputed: bool  # it keeps disagreeing with the camera
    scale: float  # by which the camera's ranges are then too long; at most 1


class RangeMeter:
    """Of one sensor, for one camera."""

    def __init__(self, sensor: RangeSensor, sensors: Sensors) -> None:
        self.name = sensor.name
        self._sensor = sensor
        self._sensors = sensors
        self._agreement = Agreement()

    def measure(self, findings: CameraFindings) -> MeasuredRanges | None:
        """None if the sensor is not in use. Raises a PansrError if it is, but gives nothing."""
        (exposure, lens, panoptic, obstacles, measurements, _) = findings
        settings = self._sensors.settings
        if settings.range_sensors not in ("auto", "both", self.name):
            return None
        is_lidar = self.name == "lidar"
        offset_s = settings.lidar_time_offset_s if is_lidar else settings.time_offset_s
        reading = self._sensor.nearest(exposure.time_s - offset_s)
        if reading is None and settings.range_sensors == "auto":
            return None
        if reading is None:
            raise PansrError(f"nothing has arrived on {'points' if is_lidar else 'depth'}")
        time_s = reading.stamp_s + offset_s
        lead_s = time_s - exposure.time_s
        if abs(lead_s) > _OLDEST_S:
            raise PansrError(
                f"its nearest reading is {lead_s:+.1f} s from the image's stamp, "
                "so it has stopped or has another clock"
            )

        view = exposure.view
        mount = range_sensor_mount(self._sensors, self.name, reading, exposure)
        raw = reading.decode()
        max_range_m = settings.max_range_m if is_lidar else settings.depth_max_range_m
        with np.errstate(invalid="ignore", over="ignore"):  # missing returns are NaN or infinite
            level_xyz_m = levelled(raw, time_s, mount, self._sensors, exposure)
            returns = find_solids(level_xyz_m, raw.xyz_m, mount, max_range_m, view, settings)
        windows = obstacle_windows(returns, obstacles, measurements, panoptic, lens, view)
        noise_per_m = 0.0 if is_lidar else _STEREO_ERROR_PER_M
        matches = match_returns(windows, obstacles, measurements, view, noise_per_m)

        solid_m = returns.nearest_solid_m
        self._compare(findings, matches, solid_m, max_range_m)
        # The beams on either side too, for an error of yaw and for gaps between a lidar's columns.
        solid_m = np.minimum.reduce([np.roll(solid_m, shift) for shift in (-1, 0, 1)])
        margins_m = self._errors_m(np.minimum(solid_m, max_range_m), lead_s)
        return MeasuredRanges(
            self.name,
            matches.ranges_m,
            self._errors_m(matches.ranges_m, lead_s),
            np.maximum(solid_m - 2 * margins_m, 0),
            self._agreement.is_disputed,
            self._agreement.scale,
        )

    def _errors_m(self, ranges_m: np.ndarray, lead_s: float) -> np.ndarray:
        if self.name == "lidar":
            noise_m = _LIDAR_ERROR_SHARE * ranges_m
        else:
            noise_m = _STEREO_ERROR_PER_M * np.minimum(ranges_m, 25) * ranges_m
        return np.hypot(noise_m, np.hypot(_LEAST_ERROR_M, _SPEED_MPS * lead_s))

    def _compare(
        self, findings: CameraFindings, matches: Matches, solid_m: np.ndarray, max_range_m: float
    ) -> None:
        exposure = findings.exposure
        camera_scan = findings.scan
        camera_m = exposure.view.range_m(findings.measurements.depressions)
        camera_m = np.minimum(camera_m, exposure.view.usable_range_m)
        is_conflict = np.isfinite(matches.conflicting_m)
        is_matched = np.isfinite(matches.ranges_m) & ~is_conflict
        is_near = camera_m < min(_MISSED_WITHIN_M, max_range_m, exposure.view.usable_range_m)
        # An obstacle may be black, or outside the sensor's view. Its lack of returns counts only
        # if there are returns on open water instead, as when the sensor is turned on its mount.
        has_strays = False
        if camera_scan:
            is_stray = (camera_scan.ranges > 1.5 * solid_m) & (solid_m < camera_scan.range_max / 2)
            has_strays = int(is_stray.sum()) >= _LEAST_STRAY_BEAMS
        unseen = np.count_nonzero(is_near & ~is_matched & ~is_conflict) if has_strays else 0
        ratios = matches.conflicting_m[is_conflict] / camera_m[is_conflict]
        self._agreement.update(exposure.time_s, int(is_matched.sum()), int(unseen), ratios)
