"""Ties one picture to the water: its lens, the camera's pose and the own boat's."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.checks.attitude import Evidence
from pansr_core.navigation.checks.attitude_choice import DoubtMemory, choose_attitude
from pansr_core.navigation.checks.horizon_bounds import SampleLines
from pansr_core.navigation.checks.upright import check_upright
from pansr_core.navigation.faults import BlindError, NoScanError, NotSetUpError
from pansr_core.navigation.geometry.attitude_sources import attitudes, motion_tilt_rad
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import ON_BOARD, EgoState
from pansr_core.navigation.geometry.field_of_view import FieldOfView, OwnBoat, quarter_turns
from pansr_core.navigation.geometry.horizon import up_from_horizon
from pansr_core.navigation.geometry.lens import Calibration, Lens
from pansr_core.navigation.geometry.mounts import find_camera_mount
from pansr_core.navigation.geometry.outline import Outline, trace_outline
from pansr_core.navigation.geometry.poses import IDENTITY, OPTICAL_TO_BODY
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.structures.classes import SKY, WATER, id_of
from pansr_core.structures.segmentation import Segmentation

_NO_CLASS = -1
_MOST_FIELDS = 4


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
        self._lines: dict[tuple[FieldOfView, int], SampleLines] = {}
        self._doubts = DoubtMemory()

    def update(
        self, rgb: np.ndarray, segmentation: Segmentation, time_s: float, frame_id: str
    ) -> Georeference:
        """`time_s` is that of the exposure, on the clock of the other sensors."""
        panoptic = segmentation.panoptic
        water_id = id_of(WATER, segmentation.classes)
        sky_id = id_of(SKY, segmentation.classes)
        water = _NO_CLASS if water_id is None else water_id
        sky = _NO_CLASS if sky_id is None else sky_id
        try:
            if water == _NO_CLASS:
                raise NotSetUpError("the model has no class named water")
            return self._checked(rgb, panoptic, water, sky, time_s, frame_id)
        except NoScanError as error:
            field, view = self._stand_ins(panoptic.shape)
            outline = trace_outline(panoptic, field, water)
            return Georeference(field, view, water, outline, ON_BOARD, False, error.detached())

    def _checked(
        self,
        rgb: np.ndarray,
        panoptic: np.ndarray,
        water: int,
        sky: int,
        time_s: float,
        frame_id: str,
    ) -> Georeference:
        sensors = self._sensors
        settings = sensors.settings
        if sensors.calibration is None:
            raise NotSetUpError("no CameraInfo has arrived")
        field = self._field(sensors.calibration, panoptic.shape, self._is_rectified)
        pixel_rad = field.lens.pixel_rad
        mount = find_camera_mount(sensors.frames, frame_id, time_s, settings)
        to_base = mount.pose.rotation
        outline = trace_outline(panoptic, field, water)

        def find_horizon() -> np.ndarray | None:
            seen = up_from_horizon(outline, sky, water, pixel_rad, to_base[2])
            return None if seen is None else to_base @ seen

        lines = self._sample_lines(field, quarter_turns(-to_base[2]))
        labels = lines.labels(panoptic)
        gravity = sensors.gravity(time_s)
        motion_rad = partial(motion_tilt_rad, sensors, time_s)
        bounds = lines.bounds(labels, water, sky)
        evidence = Evidence(bounds, to_base, pixel_rad, gravity, motion_rad, settings)
        candidates = attitudes(sensors, time_s, gravity, find_horizon)
        attitude, fault = choose_attitude(candidates, evidence)
        attitude = self._doubts.steady(attitude, fault, evidence, time_s)
        try:
            check_upright(rgb, lines, labels, water, sky, attitude.up @ to_base)
        except BlindError as error:
            fault = error.detached()

        view = CameraPose.of(attitude, mount, pixel_rad, settings)
        if fault is None and view.usable_range_m <= settings.min_range_m:
            advice = f"the usable range is {view.usable_range_m:g} m"
            if not attitude.doubts:
                raise NotSetUpError(f"{advice}: raise the camera, or measure the attitude")
            fault = BlindError(f"{advice}, as {attitude.doubts[-1]}")
        if fault:
            view = view.without_ranges()

        ego = sensors.ego_state(time_s) or ON_BOARD
        # Tracks are kept from the base frame, so that a mast's sway is not taken for motion.
        ego = ego._replace(position_m=ego.position_m + ego.rotation @ view.below_camera_m)
        doubts = () if fault else attitude.doubts
        return Georeference(field, view, water, outline, ego, True, fault, doubts)

    def _field(
        self, calibration: Calibration, size: tuple[int, ...], is_rectified: bool
    ) -> FieldOfView:
        key = (calibration, size, is_rectified)
        if key not in self._fields:
            lens = Lens(calibration, (size[0], size[1]), is_rectified)
            if len(self._fields) >= _MOST_FIELDS:
                self._fields.clear()
                self._lines.clear()
            self._fields[key] = FieldOfView(lens, self._own_boat)
        return self._fields[key]

    def _sample_lines(self, field: FieldOfView, turns: int) -> SampleLines:
        if (field, turns) not in self._lines:
            self._lines[field, turns] = SampleLines(field, turns)
        return self._lines[field, turns]

    def _stand_ins(self, size: tuple[int, ...]) -> tuple[FieldOfView, CameraPose]:
        """A typical camera, good only for keeping identities: its usable range is zero."""
        height, width = size
        focal = 0.7 * max(size)
        matrix = (focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1)
        view = CameraPose("fixed", OPTICAL_TO_BODY, 2, IDENTITY, 1 / focal, np.radians(1.5), 0)
        return self._field(Calibration(width, height, matrix), size, False), view
