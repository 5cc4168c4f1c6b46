"""One camera's ranges and scan, improved by whichever range sensors the boat has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.georeference import Georeference
from pansr_core.navigation.ranging.levelling import Exposure
from pansr_core.navigation.ranging.measured_ranges import MeasuredRanges, RangeMeter
from pansr_core.navigation.ranging.measurements import Measurements
from pansr_core.navigation.ranging.range_sensors import RangeSensors
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.structures.segmentation import Obstacle


class Ranging(NamedTuple):
    measured: list[MeasuredRanges]  # of each sensor that gave a reading for this picture
    doubts: tuple[str, ...]  # for the diagnostics


class Ranger:
    def __init__(self, sensors: Sensors, range_sensors: RangeSensors) -> None:
        self._meters = [
            RangeMeter(range_sensors.lidar, sensors),
            RangeMeter(range_sensors.depth, sensors),
        ]

    def update(
        self,
        exposure: Exposure,
        reference: Georeference,
        panoptic: np.ndarray,
        obstacles: Sequence[Obstacle],
        measurements: Measurements,
        camera_scan: Scan | None,
    ) -> Ranging:
        """A sensor that fails is left out and named, as the camera's scan does not rest on it."""
        measured: list[MeasuredRanges] = []
        doubts = []
        for meter in self._meters if reference.is_known else ():
            try:
                ranges = meter.measure(
                    exposure, reference, panoptic, obstacles, measurements, camera_scan
                )
            except PansrError as error:
                doubts.append(f"no {meter.name} ranges: {error}")
                continue
            if ranges is None:
                continue
            measured.append(ranges)
            if ranges.is_disputed:
                doubts.append(
                    f"{meter.name} ranges keep disagreeing with the camera's, so the nearer are "
                    "used: check both mounts, both clocks and water_z"
                )
        return Ranging(measured, tuple(doubts))
