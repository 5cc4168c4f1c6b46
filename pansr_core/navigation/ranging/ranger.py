"""One camera's ranges and scan, improved by whichever range sensors the boat has."""

from typing import NamedTuple

from pansr_core.errors import PansrError
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.ranging.measured_ranges import CameraFindings, MeasuredRanges, RangeMeter
from pansr_core.navigation.ranging.range_sensors import RangeSensors


class Ranging(NamedTuple):
    measured: list[MeasuredRanges]  # of each sensor that gave a reading for this picture
    doubts: tuple[str, ...]  # for the diagnostics


class Ranger:
    def __init__(self, sensors: Sensors, range_sensors: RangeSensors) -> None:
        self._meters = [
            RangeMeter(range_sensors.lidar, sensors),
            RangeMeter(range_sensors.depth, sensors),
        ]

    def update(self, findings: CameraFindings) -> Ranging:
        """A sensor that fails is left out and named, as the camera's scan does not rest on it."""
        measured: list[MeasuredRanges] = []
        doubts = []
        for meter in self._meters:
            try:
                ranges = meter.measure(findings)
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
