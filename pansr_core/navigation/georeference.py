"""Ties one picture to the water: its lens, the camera's pose and the own boat's."""

from typing import NamedTuple

import numpy as np

from pansr_core.navigation.checks.attitude import check_water_is_below
from pansr_core.navigation.faults import BlindError, NoScanError, NotSetUpError
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import ON_BOARD, EgoState
from pansr_core.navigation.geometry.field_of_view import FieldOfView, OwnBoat
from pansr_core.navigation.geometry.horizon import up_from_horizon
from pansr_core.navigation.geometry.lens import Calibration, Lens
from pansr_core.navigation.geometry.outline import Outline, trace_outline
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.structures.classes import SKY, WATER, id_of
from pansr_core.structures.segmentation import Segmentation

_NO_CLASS = -1


class Georeference(NamedTuple):
    field: FieldOfView
    view: CameraPose
    water: int  # its class id
    outline: Outline
    ego: EgoState
    is_known: bool  # if not, `field` and `view` are stand-ins that only keep identities
    fault: NoScanError | None  # why this geometry must not be steered by
    doubts: tuple[str, ...] = ()  # what shortens its ranges, for the diagnostics


class Georeferencer:
    """One camera's."""

    def __init__(self, sensors: Sensors, is_rectified: bool) -> None:
        self._sensors = sensors
        self._is_rectified = is_rectified
        self._own_boat = OwnBoat(sensors.settings)
        self._fields: dict[object, FieldOfView] = {}

    def update(
        self, rgb: np.ndarray, segmentation: Segmentation, time_s: float, frame_id: str
    ) -> Georeference:
        """`time_s` is that of the exposure, on the clock of the other sensors."""
        panoptic = segmentation.panoptic
        ids = (id_of(category, segmentation.classes) for category in (WATER, SKY))
        water, sky = (_NO_CLASS if id is None else id for id in ids)
        try:
            if water == _NO_CLASS:
                raise NotSetUpError("the model has no class named water")
            field = self._calibrated_field(panoptic.shape)
            outline = trace_outline(panoptic, field, water)
            view, ego = self._camera_pose(outline, (sky, water), field, time_s, frame_id)
        except NoScanError as error:
            field, view = self._stand_ins(panoptic.shape)
            outline = trace_outline(panoptic, field, water)
            return Georeference(field, view, water, outline, ON_BOARD, False, error.detached())
        try:
            check_water_is_below(panoptic, water, field, view)
        except BlindError as error:
            return Georeference(field, view, water, outline, ego, True, error.detached())
        return Georeference(field, view, water, outline, ego, True, None)

    def _field(
        self, calibration: Calibration, size: tuple[int, ...], is_rectified: bool
    ) -> FieldOfView:
        key = (calibration, size, is_rectified)
        if key not in self._fields:
            if len(self._fields) > 3:
                self._fields.clear()
            self._fields[key] = FieldOfView(
                Lens(calibration, (size[0], size[1]), is_rectified), self._own_boat
            )
        return self._fields[key]

    def _calibrated_field(self, size: tuple[int, ...]) -> FieldOfView:
        if self._sensors.calibration is None:
            raise NotSetUpError("no CameraInfo has arrived")
        return self._field(self._sensors.calibration, size, self._is_rectified)

    def _stand_ins(self, size: tuple[int, ...]) -> tuple[FieldOfView, CameraPose]:
        """A typical camera, good only for keeping identities: its usable range is zero."""
        (height, width) = size
        focal = 0.7 * max(size)
        typical = Calibration(width, height, (focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1))
        view = CameraPose("fixed", OPTICAL_TO_BODY, 2, IDENTITY, 1 / focal, np.radians(1.5), 0)
        return self._field(typical, size, False), view

    def _camera_pose(
        self,
        outline: Outline,
        sky_and_water: tuple[int, int],
        field: FieldOfView,
        time_s: float,
        frame_id: str,
    ) -> tuple[CameraPose, EgoState]:
        sensors = self._sensors
        pixel_rad = field.lens.pixel_rad
        mount = sensors.camera_mount(frame_id, time_s)
        measured = sensors.attitude(time_s)
        source, up = (
            ("fixed", np.array([0.0, 0, 1])) if measured is None else (measured[0], measured[1][2])
        )
        if measured is None and sensors.settings.attitude != "fixed":
            seen = up_from_horizon(outline, *sky_and_water, pixel_rad, mount.rotation[2])
            if seen is not None:
                source = "horizon"
                up = mount.rotation @ seen
        view = CameraPose.of(source, up, mount, pixel_rad, sensors.settings)

        ego = sensors.ego_state(time_s) or ON_BOARD
        # Tracks are kept from the base frame, so that a mast's sway is not taken for motion.
        return view, ego._replace(position_m=ego.position_m + ego.rotation @ view.below_camera_m)
