"""How well each detection fits each track. Matrices are [tracks, detections]."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.geometry.camera_pose import wrapped
from pansr_core.navigation.tracking.polar import Polar
from pansr_core.navigation.tracking.sweep import Detections

_MOST_VAGUENESS = 12
_MOST_SIZE_COST = 8
_NO_NEARNESS_COST = 6


class Fit(NamedTuple):
    """NaN for a track that is not expected anywhere."""

    distances: np.ndarray  # in squared standard deviations
    costs: np.ndarray  # the lower, the likelier


def fit_in_view(expected: Polar, spans_rad: np.ndarray, detections: Detections) -> Fit:
    """Against where the same sensor last saw the tracks, and how wide they were."""
    # Part of an obstacle may be hidden or missed, which moves its middle.
    slack = (spans_rad[:, None] / 5) ** 2
    distances, costs = _fit(expected, detections.directions, slack, 0)
    growth = np.log(detections.spans_rad) - np.log(spans_rad)[:, None]
    return Fit(distances, costs + np.minimum(4 * growth**2, _MOST_SIZE_COST))


def fit_in_world(expected: Polar, spans_rad: np.ndarray, detections: Detections) -> Fit:
    """Against where the tracks are known to be, from their places or from other sensors."""
    is_bound = detections.is_upper_bound
    xy_m = np.where(is_bound[:, None], np.nan, detections.xy_m)
    measured = Polar.of_points(xy_m, detections.covariances).otherwise(detections.directions)
    # A systematic error comes on top of the noise, and is taken to be as large.
    measured = Polar(measured.values, 2 * measured.variances)
    nearness = measured.values[:, 1]
    measured.variances[is_bound, 1] += (nearness[is_bound] / 2) ** 2

    # Two sensors may see opposite ends of one boat.
    slack = ((spans_rad[:, None] + detections.spans_rad) / 5) ** 2
    return _fit(expected, measured, slack, slack * nearness**2)


def _fit(
    expected: Polar,
    measured: Polar,
    bearing_slack: np.ndarray,
    nearness_slack: np.ndarray | float,
) -> Fit:
    """The slacks are variances."""
    bearing_misses = wrapped(measured.values[:, 0] - expected.values[:, :1])
    bearing_variances = measured.variances[:, 0] + expected.variances[:, :1] + bearing_slack
    nearness_misses = measured.values[:, 1] - expected.values[:, 1:]
    nearness_variances = measured.variances[:, 1] + expected.variances[:, 1:] + nearness_slack
    has_nearness = np.isfinite(nearness_misses)

    distances = bearing_misses**2 / bearing_variances
    distances += np.where(has_nearness, nearness_misses**2 / nearness_variances, 0)

    # A vague track must not win by default.
    widening = bearing_variances / measured.variances[:, 0]
    widening *= np.where(
        has_nearness, nearness_variances / measured.variances[:, 1], np.exp(_NO_NEARNESS_COST)
    )
    return Fit(distances, distances + np.minimum(np.log(widening), _MOST_VAGUENESS))
