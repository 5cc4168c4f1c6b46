"""Where something lies as seen from a sensor: its bearing and its nearness.

Nearness is 1 / range, in 1/m. Unlike a range it is still well behaved at the horizon, and a camera
measures it with the same error at every distance.
"""

from typing import NamedTuple

import numpy as np

_LEAST_RANGE_M = 0.3


class Polar(NamedTuple):
    """NaN where not known."""

    values: np.ndarray  # [N, (bearing_rad, nearness)]
    variances: np.ndarray  # [N, 2]

    @classmethod
    def unknown(cls, count: int) -> "Polar":
        return cls(np.full((count, 2), np.nan), np.full((count, 2), np.nan))

    @classmethod
    def of_points(cls, xy_m: np.ndarray, covariances: np.ndarray) -> "Polar":
        """Of points [N, 2] from the sensor, with covariances [N, 2, 2]."""
        bearings_rad = np.arctan2(xy_m[:, 1], xy_m[:, 0])
        nearness = 1 / np.maximum(np.hypot(xy_m[:, 0], xy_m[:, 1]), _LEAST_RANGE_M)
        along = unit_vectors(bearings_rad)
        along_variances = np.einsum("ni,nij,nj->n", along, covariances, along)
        across_variances = covariances[:, 0, 0] + covariances[:, 1, 1] - along_variances
        return cls(
            np.column_stack([bearings_rad, nearness]),
            np.column_stack([across_variances * nearness**2, along_variances * nearness**4]),
        )

    def take(self, rows: np.ndarray) -> "Polar":
        return Polar(self.values[rows], self.variances[rows])

    def otherwise(self, other: "Polar") -> "Polar":
        """These, and the other's where these are not known."""
        is_unknown = np.isnan(self.values)
        return Polar(
            np.where(is_unknown, other.values, self.values),
            np.where(is_unknown, other.variances, self.variances),
        )

    def seen_from(self, baseline_m: np.ndarray) -> "Polar":
        """From a sensor that lies `baseline_m` [2] from this one."""
        nearness = self.values[:, 1]
        along = unit_vectors(self.values[:, 0])
        # In units of the range, so that it holds for what is infinitely far.
        sight = along - np.fmax(nearness, 0)[:, None] * baseline_m
        lengths = np.maximum(np.hypot(sight[:, 0], sight[:, 1]), 0.1)
        bearings_rad = np.arctan2(sight[:, 1], sight[:, 0])

        lever_m = along[:, 0] * baseline_m[1] - along[:, 1] * baseline_m[0]
        parallax_variances = np.nan_to_num(self.variances[:, 1]) * lever_m**2 / lengths**4
        bearing_variances = self.variances[:, 0] / lengths**2 + parallax_variances
        return Polar(
            np.column_stack([bearings_rad, nearness / lengths]),
            np.column_stack([bearing_variances, self.variances[:, 1] / lengths**4]),
        )


def unit_vectors(bearings_rad: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(bearings_rad), np.sin(bearings_rad)])


def covariances_along(
    bearings_rad: np.ndarray, along_variances: np.ndarray | float, across_variances: np.ndarray
) -> np.ndarray:
    """[N, 2, 2], of errors along and across the lines of sight."""
    along = unit_vectors(bearings_rad)
    excess = along_variances - across_variances
    outer = along[:, :, None] * along[:, None]
    return excess[:, None, None] * outer + across_variances[:, None, None] * np.eye(2)
