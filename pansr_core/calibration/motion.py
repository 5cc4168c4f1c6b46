"""The pose of the camera's carrier at any time of the recording."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.stats import circmean, circstd

from pansr_core.calibration.estimate import UndeterminedError
from pansr_core.calibration.mounting import Mounting
from pansr_core.calibration.rays import rotation_vectors
from pansr_core.calibration.sensor_log import STEP_S, SensorLog
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY

_LEAST_STEPS = 20
_SMOOTHING_S = (0.09, 0.15)  # the least and the most
_MOST_LIST_RAD = np.radians(25)
_MOST_HEADING_SCATTER_RAD = np.radians(4)
_ODOMETRY_GAP_STEPS = 30


class Motion(NamedTuple):
    """On the log's grid, with NaN where nothing is known."""

    source: str  # imu, odom, accelerometer, or fixed where roll and pitch are not measured
    is_prompt: bool  # whether it follows the rocking without a delay
    start_s: float
    rotations: np.ndarray  # [T, 3, 3]: the carrier in the world
    cameras_m: np.ndarray | None  # [T, 3]: the camera in the world; z from its resting height

    def rotations_at(self, times_s: np.ndarray) -> np.ndarray:
        """[N, 3, 3]"""
        if self.source == "fixed":
            return np.tile(np.eye(3), (len(times_s), 1, 1))
        return self._at(self.rotations, times_s)

    def cameras_at(self, times_s: np.ndarray) -> np.ndarray | None:
        """[N, 3], or None without odometry."""
        return None if self.cameras_m is None else self._at(self.cameras_m, times_s)

    def turns_at(self, times_s: np.ndarray) -> np.ndarray:
        """[N, 3] in the carrier's frame, from [N, 3]: the counterpart of `Turns`."""
        earlier, middle, later = (self.rotations_at(column) for column in times_s.T)
        return rotation_vectors(np.swapaxes(middle, 1, 2) @ (earlier + later))

    @property
    def usual_up(self) -> np.ndarray:
        """[3]: the vertical in the carrier's frame."""
        up = np.nanmean(self.rotations[:, 2], axis=0)
        return up / np.linalg.norm(up)

    def _at(self, values: np.ndarray, times_s: np.ndarray) -> np.ndarray:
        steps = (times_s - self.start_s) / STEP_S
        before = np.floor(steps).astype(int).clip(0, len(values) - 2)
        share = np.where((steps >= 0) & (steps <= len(values) - 1), steps - before, np.nan)
        share = share.reshape(-1, *[1] * (values.ndim - 1))
        return values[before] + (values[before + 1] - values[before]) * share


def find_motion(log: SensorLog, mounting: Mounting, attitude: str, period_s: float) -> Motion:
    """`attitude` is the parameter; `period_s` is the time between two samples of its source."""
    if attitude in ("horizon", "fixed") and not log.gimbal:
        return Motion("fixed", False, 0, np.eye(3)[None], None)
    sources = {"imu": ["imu", "accelerometer"], "odom": ["odom"]}.get(attitude, log.rotations)
    source = next((name for name in sources if len(log.rotations[name]) >= _LEAST_STEPS), None)
    if source is None:
        raise UndeterminedError(
            "nothing in the bag measures roll and pitch (an IMU that always says level does not): "
            "record an IMU that does, or add --set attitude=horizon if the boat has none"
        )
    base = _on_grid(log.rotations[source], log.steps)
    if source != "odom":
        base = base @ mounting.imu.T
    # Unsmoothed noise would draw the time offset to wherever it happens to fit.
    sigma_steps = np.clip(period_s, *_SMOOTHING_S) / STEP_S
    smooth = _smoothed(base, sigma_steps)
    base = smooth + _smoothed(base - smooth, sigma_steps)  # this gives quick rocking its size back
    list_rad = np.arccos(np.nanmean(base[:, 2, 2]).clip(-1, 1))
    if list_rad > _MOST_LIST_RAD:
        raise UndeterminedError(
            f"by {source}, the boat lies {np.degrees(list_rad):.0f}° from level: publish the "
            "IMU's mount on /tf_static, or give it with --set imu_rpy_deg=[roll,pitch,yaw]"
        )

    carrier = base
    if log.gimbal:
        gimbal = {step: pose.rotation @ OPTICAL_TO_BODY.T for step, pose in log.gimbal.items()}
        carrier = base @ _on_grid(gimbal, log.steps)
        if np.count_nonzero(np.isfinite(carrier[:, 0, 0])) < _LEAST_STEPS:
            raise UndeterminedError(f"the gimbal on /tf and {source} have different clocks")
    is_prompt = source != "accelerometer" or log.has_gyro
    return Motion(source, is_prompt, log.start_s or 0, carrier, _cameras(log, base, mounting.xyz_m))


def _on_grid(record: dict[int, np.ndarray], steps: int) -> np.ndarray:
    known = np.array(list(record.values()))
    values = np.full((steps, *known.shape[1:]), np.nan)
    values[list(record)] = known
    return values


def _smoothed(rotations: np.ndarray, sigma_steps: float) -> np.ndarray:
    is_known = np.isfinite(rotations)
    total = gaussian_filter1d(np.nan_to_num(rotations), sigma_steps, axis=0, mode="constant")
    weight = gaussian_filter1d(is_known.astype(float), sigma_steps, axis=0, mode="constant")
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=is_known)


def _cameras(log: SensorLog, base: np.ndarray, xyz_m: np.ndarray) -> np.ndarray | None:
    """The odometry's longest stretch without a jump, turned into the attitude's world."""
    steps = np.array([step for step in log.places if np.isfinite(base[step, 0, 0])], int)
    if len(steps) < _LEAST_STEPS:
        return None
    places = np.array([log.places[step] for step in steps])
    epochs, counts = np.unique(places[:, 3], return_counts=True)
    in_longest = places[:, 3] == epochs[counts.argmax()]
    steps = steps[in_longest]
    x_m, y_m, headings_rad, _ = places[in_longest].T

    differences_rad = np.arctan2(base[steps, 1, 0], base[steps, 0, 0]) - headings_rad
    if circstd(differences_rad) > _MOST_HEADING_SCATTER_RAD:
        return None
    track_m = (x_m + 1j * y_m) * np.exp(1j * circmean(differences_rad))
    every_step = np.arange(len(base))
    track_m = np.interp(every_step, steps, track_m, np.nan, np.nan)
    next_known = steps[np.searchsorted(steps, every_step).clip(0, len(steps) - 1)]
    track_m[next_known - every_step > _ODOMETRY_GAP_STEPS] = np.nan
    origins_m = np.column_stack([track_m.real, track_m.imag, np.full(len(base), -xyz_m[2])])
    return origins_m + base @ xyz_m
