"""Many constant-velocity Kalman filters in two dimensions, side by side."""

from typing import NamedTuple

import numpy as np

_RATES = np.eye(4, k=2)  # where a rate acts on its position


class KalmanFilters(NamedTuple):
    states: np.ndarray  # [N, (position, position, rate, rate)]
    covariances: np.ndarray  # [N, 4, 4]

    @classmethod
    def start(
        cls, positions: np.ndarray, noise: np.ndarray, rate_deviations: np.ndarray
    ) -> "KalmanFilters":
        """At rest. `noise` is [N, 2, 2]; `rate_deviations` [N, 2]."""
        covariances = np.zeros((len(positions), 4, 4))
        covariances[:, :2, :2] = noise
        covariances[:, [2, 3], [2, 3]] = rate_deviations**2
        return cls(np.hstack([positions, np.zeros_like(positions)]), covariances)

    def advanced(self, seconds: float, accelerations: np.ndarray) -> "KalmanFilters":
        """`accelerations` [N, 2] is how much each rate wanders in a second."""
        step = np.eye(4) + seconds * _RATES
        wander = np.diag([seconds**3 / 3] * 2 + [seconds] * 2) + seconds**2 / 2 * (
            _RATES + _RATES.T
        )
        noise = wander * np.tile(accelerations**2, 2)[:, None]
        return KalmanFilters(self.states @ step.T, step @ self.covariances @ step.T + noise)

    def correct(self, chosen: np.ndarray, surprises: np.ndarray, noise: np.ndarray) -> None:
        """In place. `surprises` [M, 2] are measured minus expected positions."""
        covariances = self.covariances[chosen]
        gains = covariances[:, :, :2] @ np.linalg.inv(covariances[:, :2, :2] + noise)
        self.states[chosen] += (gains @ surprises[..., None])[..., 0]
        self.covariances[chosen] = covariances - gains @ covariances[:, :2]

    def put(self, chosen: np.ndarray, others: "KalmanFilters") -> None:
        self.states[chosen], self.covariances[chosen] = others

    def resized(self, kept: np.ndarray, added: int) -> "KalmanFilters":
        """The added ones are NaN until they are started."""
        return KalmanFilters(
            *(np.concatenate([f[kept], np.full((added, *f.shape[1:]), np.nan)]) for f in self)
        )
