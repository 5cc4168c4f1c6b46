"""The camera's roll and pitch on its carrier: those that put the horizons where the IMU says."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from pansr_core.calibration.estimate import (
    Estimate,
    UndeterminedError,
    jackknife_subsets,
    jackknife_uncertainty,
)
from pansr_core.calibration.horizon_fit import Horizon, weights_of
from pansr_core.navigation.geometry.poses import OPTICAL_TO_BODY, rotation_of

LEAST_HORIZONS = 5
MOST_DOUBT_RAD = np.radians(1)  # the margin that the node leaves by default
_MOST_SCATTER_RAD = np.radians(1.5)
_MOST_RANDOM_ERROR_RAD = np.radians(0.6)
_MOST_ERROR_RAD = np.radians(2)
_SCATTER_OF_A_GOOD_IMU_RAD = np.radians(0.4)


class Tilt(NamedTuple):
    roll_rad: Estimate
    pitch_rad: Estimate
    scatter_rad: float  # between one frame's horizon and the attitude, as a root mean square
    shore_doubt_rad: float  # how far below the horizon the line may lie


def fit_tilt(
    horizons: list[Horizon],
    carrier_ups: np.ndarray,
    start_rpy_rad: np.ndarray,
    pixel_rad: float,
    is_measured: bool,
) -> Tilt:
    """`carrier_ups` [K, 3] is the vertical in the carrier's frame at each horizon's time.

    The yaw stays as it is. Unless the attitude `is_measured`, the boat's rocking is averaged out.
    """
    camera_ups = np.array([horizon.up for horizon in horizons])

    def mount(roll_and_pitch: np.ndarray) -> np.ndarray:
        roll, pitch = roll_and_pitch
        return rotation_of(roll, pitch, start_rpy_rad[2]) @ OPTICAL_TO_BODY

    # Frames in which the model or the IMU went astray.
    misses = camera_ups @ mount(start_rpy_rad[:2]).T - carrier_ups
    distances = np.linalg.norm(misses - np.median(misses, axis=0), axis=1)
    sound = np.flatnonzero(distances <= 3.5 * np.median(distances) + pixel_rad)
    scatter_rad = float(np.sqrt(np.mean(distances[sound] ** 2)))
    rocking_rad = float(np.linalg.norm(camera_ups[sound].std(0)))
    allowed_rad = np.clip(0.7 * rocking_rad, _SCATTER_OF_A_GOOD_IMU_RAD, _MOST_SCATTER_RAD)
    if is_measured and scatter_rad > allowed_rad + pixel_rad:
        raise UndeterminedError(
            f"the horizon does not follow the attitude: it strays by {np.degrees(scatter_rad):.1f}°"
            ". Check the IMU's axes and clock, and record in open water without fog"
        )

    frames = np.repeat(np.arange(len(sound)), [len(horizons[k].rays) for k in sound])
    ups = carrier_ups[sound][frames]
    rays = np.concatenate([horizons[k].rays for k in sound])
    doubts_rad = np.concatenate([horizons[k].doubts_rad for k in sound])
    is_shore = np.concatenate([horizons[k].is_shore for k in sound])
    weights = weights_of(doubts_rad, pixel_rad)

    def residuals(roll_and_pitch: np.ndarray) -> np.ndarray:
        return weights * np.sum(ups @ mount(roll_and_pitch) * rays, axis=1)

    fit = least_squares(residuals, start_rpy_rad[:2], gtol=1e-12)
    subsets = jackknife_subsets(len(sound))[:, frames]
    shifts = [np.linalg.lstsq(fit.jac[part], fit.fun[part], rcond=None)[0] for part in subsets]
    random_rad = jackknife_uncertainty(np.array(shifts))
    if random_rad.max() > _MOST_RANDOM_ERROR_RAD:
        raise UndeterminedError(
            f"the angles wander by {np.degrees(random_rad.max()):.1f}° in the course of the "
            "recording: record for longer, farther from the shore"
        )
    # Errors that no number of frames averages out, in the pattern that does the most harm.
    effects = np.linalg.pinv(fit.jac) * weights * (doubts_rad + pixel_rad)
    systematic_rad = np.maximum(effects.clip(0, None).sum(1), -effects.clip(None, 0).sum(1))
    errors_rad = np.hypot(random_rad, systematic_rad)
    if errors_rad.max() > _MOST_ERROR_RAD:
        raise UndeterminedError(
            "too little of the horizon or of a far shore is in view: record towards open water"
        )

    shore_share = np.average(is_shore, weights=weights**2)
    source = f"the {'shoreline' if shore_share > 0.5 else 'horizon'} in {len(sound)} frames"
    return Tilt(
        Estimate(fit.x[0], errors_rad[0], source),
        Estimate(fit.x[1], errors_rad[1], source),
        scatter_rad,
        float(np.average(doubts_rad, weights=weights**2)) if shore_share > 0.5 else 0.0,
    )
