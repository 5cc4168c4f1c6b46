"""One camera's navigation: a frame's labels in; positions, tracks and free water out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pansr_core.navigation.colour.classifier import colour_scores
from pansr_core.navigation.colour.track_colours import TrackColours
from pansr_core.navigation.faults import NoScanError
from pansr_core.navigation.geometry.camera_pose import CameraPose
from pansr_core.navigation.geometry.ego_state import EgoState
from pansr_core.navigation.geometry.field_of_view import FieldOfView
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.georeference import Georeferencer
from pansr_core.navigation.ranging.fusion import fuse_ranges, fuse_scan
from pansr_core.navigation.ranging.levelling import Exposure
from pansr_core.navigation.ranging.measured_ranges import CameraFindings
from pansr_core.navigation.ranging.measurements import Positions, measure_obstacles
from pansr_core.navigation.ranging.range_sensors import RangeSensors
from pansr_core.navigation.ranging.ranger import Ranger, Ranging
from pansr_core.navigation.scanner import Scanner
from pansr_core.navigation.scans.free_water import Scan
from pansr_core.navigation.tracking.tracker import Tracker, Tracks
from pansr_core.structures.segmentation import Obstacle, Segmentation


class Geometry(NamedTuple):
    field: FieldOfView
    view: CameraPose
    water: int  # its class id


@dataclass(frozen=True, eq=False)
class Navigation:
    """The arrays have one entry for each of `obstacles`, and NaN where a value is not known."""

    obstacles: tuple[Obstacle, ...]  # without the own boat
    bearings_rad: np.ndarray
    positions: Positions
    is_upper_bound: np.ndarray
    range_sources: tuple[str, ...]  # camera, lidar or depth; empty without a range
    colours: tuple[str, ...]  # a buoy's, or unknown; empty for other classes
    colour_confidences: np.ndarray
    tracks: Tracks
    ego: EgoState
    geometry: Geometry | None
    scan: Scan | None  # only where it can be steered by
    fault: NoScanError | None  # why there is no scan
    is_doubt: np.ndarray | None = None  # [beams]: it ends at unknown water, not at an obstacle
    doubts: tuple[str, ...] = ()  # what shortens the scan, for the diagnostics
    # [beams]: a return ends it outside the camera's view, so the water before that is not free.
    is_unseen: np.ndarray | None = None
    is_unknown: np.ndarray | None = None  # [h, w] cells over the picture: it only passes for water


class Navigator:
    """The cameras of one boat share `range_sensors`, and a `tracker` that knows each `camera`."""

    def __init__(
        self,
        sensors: Sensors,
        is_rectified: bool = False,
        tracker: Tracker | None = None,
        camera: str = "",
        range_sensors: RangeSensors | None = None,
    ) -> None:
        self._sensors = sensors
        self._georeferencer = Georeferencer(sensors, is_rectified)
        self._scanner = Scanner()
        self._ranger = Ranger(sensors, range_sensors or RangeSensors())
        self._tracker = tracker or Tracker(sensors.settings.track_memory_s)
        self._colours = TrackColours()
        self._camera = camera

    def update(
        self, rgb: np.ndarray, segmentation: Segmentation, stamp_s: float, frame_id: str
    ) -> Navigation:
        """`rgb` is [H, W, 3] uint8; `frame_id` is the one that the image names."""
        settings = self._sensors.settings
        time_s = stamp_s + settings.time_offset_s
        reference = self._georeferencer.update(rgb, segmentation, time_s, frame_id)
        field = reference.field
        view = reference.view

        panoptic = segmentation.panoptic
        obstacles = tuple(o for o in segmentation.obstacles if not field.is_own_boat(o, panoptic))
        measurements = measure_obstacles(obstacles, reference.outline, field, view, reference.water)
        checked = self._scanner.update(
            rgb, segmentation, reference, measurements, stamp_s, settings
        )

        exposure = Exposure(time_s, frame_id, view)
        findings = CameraFindings(
            exposure, field.lens, panoptic, obstacles, measurements, checked.scan
        )
        ranging = self._ranger.update(findings) if reference.is_known else Ranging([], ())
        ranges = fuse_ranges(measurements, view, ranging.measured)
        beams = fuse_scan(checked, measurements, ranging.measured)

        measurements = measurements._replace(is_upper_bound=ranges.is_upper_bound)
        classes = np.array([obstacle.category.id for obstacle in obstacles])
        self._tracker.memory_s = settings.track_memory_s
        tracks = self._tracker.update(
            time_s, classes, measurements, ranges.positions, view, reference.ego, self._camera
        )

        (down_x, down_y, _) = -view.camera_to_level[2]
        scores = colour_scores(rgb, panoptic, obstacles, (down_x, down_y))
        colours = self._colours.update(time_s, obstacles, tracks.ids, scores)
        return Navigation(
            obstacles=obstacles,
            bearings_rad=np.where(reference.is_known, measurements.bearings, np.nan),
            positions=ranges.positions,
            is_upper_bound=ranges.is_upper_bound,
            range_sources=ranges.sources,
            colours=colours.names,
            colour_confidences=colours.confidences,
            tracks=tracks,
            ego=reference.ego,
            geometry=Geometry(field, view, reference.water) if reference.is_known else None,
            scan=beams.scan,
            fault=checked.fault,
            is_doubt=beams.is_doubt,
            doubts=reference.doubts + checked.doubts + ranging.doubts,
            is_unseen=beams.is_unseen,
            is_unknown=checked.is_unknown,
        )
