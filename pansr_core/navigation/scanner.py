"""One camera's scan: free water as far as the labels show it and the picture bears them out."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.checks.picture import PictureWatch
from pansr_core.navigation.faults import BlindError, NoScanError
from pansr_core.navigation.georeference import Georeference
from pansr_core.navigation.ranging.measurements import Measurements
from pansr_core.navigation.scans.free_water import Scan, scan_water
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.segmentation import Segmentation


class CheckedScan(NamedTuple):
    scan: Scan | None  # only where it can be steered by
    fault: NoScanError | None  # why there is none
    is_doubt: np.ndarray | None = None  # [beams]: it ends at unknown water, not at an obstacle
    doubts: tuple[str, ...] = ()  # what ends those beams, for the diagnostics


class Scanner:
    def __init__(self) -> None:
        self._watch = PictureWatch()

    def update(
        self,
        rgb: np.ndarray,
        segmentation: Segmentation,
        reference: Georeference,
        measurements: Measurements,
        stamp_s: float,
        settings: NavigationSettings,
    ) -> CheckedScan:
        """A fault of the picture is named before one of the geometry, which it may cause."""
        field = reference.field
        try:
            self._watch.check(rgb, field.is_visible, stamp_s, settings.frozen_after_s)
            if reference.fault:
                return CheckedScan(None, reference.fault)
            scan = scan_water(
                reference.outline, measurements, field, reference.view, settings.min_range_m
            )
        except BlindError as error:
            return CheckedScan(None, error.detached())
        return CheckedScan(scan, None, np.zeros(len(scan.ranges), bool))
