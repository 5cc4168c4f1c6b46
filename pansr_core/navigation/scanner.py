"""One camera's scan: free water as far as the labels show it and the picture bears them out."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.checks.appearance import AppearanceWatch
from pansr_core.navigation.checks.picture import PictureWatch
from pansr_core.navigation.faults import BlindError, NoScanError
from pansr_core.navigation.georeference import Georeference
from pansr_core.navigation.ranging.measurements import Measurements
from pansr_core.navigation.scans.free_water import Scan, scan_water
from pansr_core.navigation.scans.unknown_water import end_at_unknown
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.segmentation import Segmentation


class CheckedScan(NamedTuple):
    scan: Scan | None  # only where it can be steered by
    fault: NoScanError | None  # why there is none
    is_doubt: np.ndarray | None = None  # [beams]: it ends at unknown water, not at an obstacle
    doubts: tuple[str, ...] = ()  # what ends those beams, for the diagnostics
    is_unknown: np.ndarray | None = None  # [h, w] cells over the picture: it only passes for water


class Scanner:
    def __init__(self) -> None:
        self._picture = PictureWatch()
        self._appearance = AppearanceWatch()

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
        view = reference.view
        unknown = None
        try:
            self._picture.check(rgb, field.is_visible, stamp_s, settings.frozen_after_s)
            if settings.check_water_appearance and reference.is_known:
                down = -view.camera_to_level[2]
                unknown = self._appearance.check(
                    rgb, segmentation.panoptic, reference.water, field.is_visible, down, stamp_s
                )
            if reference.fault:
                return CheckedScan(None, reference.fault)
            scan = scan_water(reference.outline, measurements, field, view, settings.min_range_m)
        except BlindError as error:
            return CheckedScan(None, error.detached())
        if unknown is None:
            return CheckedScan(scan, None, np.zeros(len(scan.ranges), bool))
        scan, is_doubt = end_at_unknown(scan, unknown.is_unknown, field, view)
        doubts = unknown.doubts if is_doubt.any() else ()
        return CheckedScan(scan, None, is_doubt, doubts, unknown.is_unknown)
