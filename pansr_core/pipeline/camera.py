"""One camera of the pipeline: its navigation, its newest result, and whether that is usable."""

from dataclasses import dataclass, replace

from pansr_core.messages.camera_stream import Stamp
from pansr_core.navigation.checks.clock import check_clock
from pansr_core.navigation.faults import BlindError, NoScanError, NotSetUpError
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.navigator import Navigation, Navigator
from pansr_core.navigation.ranging.range_sensors import RangeSensors
from pansr_core.navigation.tracking.tracker import Tracker
from pansr_core.pipeline.clock import Clock
from pansr_core.pipeline.frame_statistics import FrameStatistics
from pansr_core.pipeline.frames import Inference
from pansr_core.pipeline.parameters import Parameters

UNNAMED_LITE = (
    "no GPU is in use, so model auto chose lite, which is far less accurate than lars-r50; "
    "set model to lite if that is intended"
)


@dataclass(frozen=True, eq=False)
class Result:
    navigation: Navigation  # its scan is of this frame alone
    exposure: Stamp
    exposed_s: float  # steady


class SharedState:
    """What the cameras of one boat have in common."""

    def __init__(self, parameters: Parameters) -> None:
        self.sensors = Sensors(parameters)
        self.range_sensors = RangeSensors()
        self.tracker = Tracker(parameters.track_memory_s)


class Camera:
    def __init__(
        self, name: str, topic: str, parameters: Parameters, boat: SharedState, clock: Clock
    ) -> None:
        self.name = name
        self.topic = topic
        self.sensors = Sensors(parameters, boat.sensors)
        self.statistics = FrameStatistics(clock)
        self.latest: Result | None = None
        self._clock = clock
        self._navigator = Navigator(
            self.sensors, parameters.is_rectified(topic), boat.tracker, name, boat.range_sensors
        )

    def navigate(self, inference: Inference, is_unnamed_lite: bool) -> Result:
        frame = inference.frame
        self.sensors.settings = frame.parameters
        navigation = self._navigator.update(
            frame.rgb, inference.segmentation, frame.stamp.time_s, frame.stamp.frame_id
        )
        # A broken GPU driver must not leave a boat steering by lite unawares.
        if is_unnamed_lite and navigation.scan:
            navigation = replace(navigation, scan=None, fault=NotSetUpError(UNNAMED_LITE))
        now_s = self._clock.now_s()
        exposure_s = frame.exposure.time_s if frame.stamp.time_ns else 0
        try:
            check_clock(exposure_s, now_s, now_s - frame.arrived_s, frame.parameters.max_age_s)
        except BlindError as fault:
            navigation = replace(navigation, scan=None, fault=fault.detached())
        age_s = max(now_s - exposure_s, 0)
        return Result(navigation, frame.exposure, self._clock.steady_s() - age_s)

    def usable_result(self, max_age_s: float) -> Result | NoScanError:
        """The newest result if it can be steered by now, or else why not."""
        latest = self.latest
        if latest is None:
            kind = BlindError if self.statistics.failed else NotSetUpError
            return kind("no frame has a result yet")
        if latest.navigation.fault:
            return latest.navigation.fault
        age_s = self._clock.steady_s() - latest.exposed_s
        lead_s = latest.exposure.time_s - self._clock.now_s()  # after the clock has jumped back
        if max(age_s, lead_s) > max_age_s:
            return BlindError("the newest result is older than max_age_s")
        return latest
