"""A tracker made of Stone Soup's parts: extended Kalman filters and global nearest neighbours.

The lidar starts tracks; both sensors update them.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.error import CovarianceBasedDeleter
from stonesoup.deleter.multi import CompositeDeleter
from stonesoup.deleter.time import UpdateTimeDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.measurement.nonlinear import Cartesian2DToBearing
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.angle import Bearing
from stonesoup.types.array import StateVector
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import ExtendedKalmanUpdater

from tracking_benchmark.autoferry import Sweep
from tracking_benchmark.scores import Estimates

NAME = "Stone Soup"

_START = datetime(2021, 1, 1)
_POSITION = (0, 2)  # a state is north, its rate, east, its rate
_SPEED_MPS = 5


class Tuning(NamedTuple):
    lidar_error_m: float = 4
    bearing_error_deg: float = 5
    acceleration: float = 0.5
    gate: float = 3.5  # standard deviations
    memory_s: float = 5
    tentative_memory_s: float = 2
    most_error_m: float = 20  # a track that is vaguer is deleted
    least_ranges: int = 4
    uses_camera: bool = True


# The best settings found on the tuning scenarios, with the camera and without.
TUNED = {
    True: Tuning(
        lidar_error_m=3,
        bearing_error_deg=15,
        acceleration=0.5,
        gate=3.5,
        memory_s=5,
        tentative_memory_s=2,
        most_error_m=20,
        least_ranges=4,
        uses_camera=True,
    ),
    False: Tuning(
        lidar_error_m=3,
        bearing_error_deg=5,
        acceleration=1,
        gate=3.5,
        memory_s=3,
        tentative_memory_s=2,
        most_error_m=20,
        least_ranges=4,
        uses_camera=False,
    ),
}
CHOICES = {
    "bearing_error_deg": (3, 5, 8, 15),
    "lidar_error_m": (2, 3, 4, 6),
    "acceleration": (0.25, 0.5, 1),
    "gate": (2.5, 3.5, 5),
    "memory_s": (3, 5, 8),
    "tentative_memory_s": (1, 2, 4),
    "most_error_m": (10, 20, 40),
    "least_ranges": (2, 4, 6),
}


def track(sweeps: list[Sweep], tuning: Tuning) -> list[Estimates]:
    """The confirmed tracks after each scan of the lidar."""
    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(tuning.acceleration**2)] * 2)
    updater = ExtendedKalmanUpdater(None)
    hypothesiser = DistanceHypothesiser(
        KalmanPredictor(motion), updater, Mahalanobis(), missed_distance=tuning.gate
    )
    associator = GNNWith2DAssignment(hypothesiser)
    unseen = UpdateTimeDeleter(timedelta(seconds=tuning.memory_s))
    vague = CovarianceBasedDeleter(tuning.most_error_m**2, mapping=list(_POSITION))
    deleter = CompositeDeleter([unseen, vague], intersect=False)
    lidar = LinearGaussian(4, _POSITION, tuning.lidar_error_m**2 * np.eye(2))
    initiator = MultiMeasurementInitiator(
        prior_state=GaussianState(np.zeros(4), np.diag([0, _SPEED_MPS**2] * 2)),
        measurement_model=lidar,
        deleter=UpdateTimeDeleter(timedelta(seconds=tuning.tentative_memory_s)),
        data_associator=associator,
        updater=updater,
        min_points=tuning.least_ranges,
    )

    tracks: set = set()
    estimates = []
    for sweep in sweeps:
        if not (sweep.is_lidar or (tuning.uses_camera and tracks)):
            continue
        time = _START + timedelta(seconds=sweep.time_s)
        if sweep.is_lidar:
            detections = {Detection(sweep.own_m + xy, time, lidar) for xy in sweep.detections}
        else:
            detections = _bearings(sweep, time, tuning)

        unused = set(detections)
        for each, hypothesis in associator.associate(tracks, detections, time).items():
            each.append(updater.update(hypothesis) if hypothesis else hypothesis.prediction)
            unused.discard(hypothesis.measurement)
        if sweep.is_lidar:
            tracks -= deleter.delete_tracks(tracks)
            tracks |= initiator.initiate(unused, time)
            estimates.append({
                each.id: np.array(each.state_vector, float)[[0, 2, 1, 3], 0] for each in tracks
            })  # fmt: skip
    return estimates


def _bearings(sweep: Sweep, time: datetime, tuning: Tuning) -> set[Detection]:
    camera = Cartesian2DToBearing(
        ndim_state=4,
        mapping=_POSITION,
        noise_covar=np.array([[np.radians(tuning.bearing_error_deg) ** 2]]),
        translation_offset=StateVector(sweep.own_m),
    )
    return {Detection(StateVector([Bearing(b)]), time, camera) for b in sweep.detections}
