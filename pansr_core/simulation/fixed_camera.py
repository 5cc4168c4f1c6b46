"""A made-up geometry for pictures that come without one, to try the picture checks on them."""

import numpy as np

from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import ON_BOARD
from pansr_core.navigation.geometry.field_of_view import FieldOfView, OwnBoat
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.navigation.geometry.outline import trace_outline
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY, rotation_of
from pansr_core.navigation.georeference import Georeference
from pansr_core.navigation.ranging.measurements import Measurements, measure_obstacles
from pansr_core.navigation.scanner import CheckedScan, Scanner
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.simulation.boat import calibration_of
from pansr_core.simulation.scene import Camera
from pansr_core.structures.classes import WATER
from pansr_core.structures.segmentation import Segmentation


class FixedCamera:
    """The simulator's usual camera, for pictures of `size` (height, width) and LaRS classes."""

    def __init__(self, size: tuple[int, ...], horizon_row: float) -> None:
        height, width = size
        camera = Camera(width, height)
        pitch_rad = np.arctan2(camera.matrix[1, 2] - horizon_row, camera.matrix[1, 1])
        lens = Lens(calibration_of(camera), (height, width), False)
        self.field = FieldOfView(lens, OwnBoat(NavigationSettings()))
        self.view = CameraPose(
            source="fixed",
            camera_to_level=rotation_of(0, pitch_rad, 0) @ OPTICAL_TO_BODY,
            height_m=camera.position_m[2],
            level_in_base=IDENTITY,
            pixel_rad=lens.pixel_rad,
            error_rad=np.radians(0.5),
            usable_range_m=55,
        )

    def measure(self, segmentation: Segmentation) -> tuple[Measurements, np.ndarray]:
        """The obstacles' measurements, and their ranges in metres."""
        measurements = self._scanner_inputs(segmentation)[1]
        return measurements, self.view.range_m(measurements.depressions)

    def scan(
        self,
        scanner: Scanner,
        rgb: np.ndarray,
        segmentation: Segmentation,
        time_s: float,
        is_checked: bool = True,
    ) -> CheckedScan:
        settings = NavigationSettings(check_water_appearance=is_checked)
        reference, measurements = self._scanner_inputs(segmentation)
        return scanner.update(rgb, segmentation, reference, measurements, time_s, settings)

    def _scanner_inputs(self, segmentation: Segmentation) -> tuple[Georeference, Measurements]:
        field = self.field
        outline = trace_outline(segmentation.panoptic, field, WATER.id)
        reference = Georeference(field, self.view, WATER.id, outline, ON_BOARD, True, None)
        obstacles = segmentation.obstacles
        return reference, measure_obstacles(obstacles, outline, field, self.view, WATER.id)
