"""Many constant-velocity Kalman filters in two dimensions, side by side.

States are [N, D]: two positions, their two rates, and then anything that does not move.
Covariances are [N, D, D].
"""

import numpy as np

_POSITIONS = np.array([0, 1])
_RATES = np.array([2, 3])


def predict(
    states: np.ndarray,
    covariances: np.ndarray,
    seconds: np.ndarray,
    accelerations: np.ndarray | float,
) -> None:
    """In place. `seconds` is [N]; `accelerations` [N, 2] is how far a rate wanders in a second."""
    seconds = seconds[:, None]
    states[:, :2] += seconds * states[:, 2:4]
    covariances[:, :2] += seconds[..., None] * covariances[:, 2:4]
    covariances[:, :, :2] += seconds[..., None] * covariances[:, :, 2:4]

    rate_noise = accelerations**2 * seconds
    shared_noise = rate_noise * seconds / 2
    covariances[:, _POSITIONS, _POSITIONS] += rate_noise * seconds**2 / 3
    covariances[:, _POSITIONS, _RATES] += shared_noise
    covariances[:, _RATES, _POSITIONS] += shared_noise
    covariances[:, _RATES, _RATES] += rate_noise


def corrected(
    states: np.ndarray,
    covariances: np.ndarray,
    models: np.ndarray,
    innovations: np.ndarray,
    noise: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The states and covariances after a measurement.

    `models` [N, 2, D] take states to measurements, `innovations` [N, 2] are measured minus
    expected values, and `noise` [N, 2, 2] is their covariance.
    """
    cross = covariances @ models.swapaxes(-1, -2)
    gains = cross @ np.linalg.inv(models @ cross + noise)
    states = states + (gains @ innovations[..., None])[..., 0]
    covariances = covariances - gains @ cross.swapaxes(1, 2)
    # Rounding would otherwise make them lopsided over a long trip.
    return states, (covariances + covariances.swapaxes(1, 2)) / 2


def diagonal(variances: np.ndarray) -> np.ndarray:
    """[N, D] variances as [N, D, D] covariances."""
    return variances[:, :, None] * np.eye(variances.shape[1])
