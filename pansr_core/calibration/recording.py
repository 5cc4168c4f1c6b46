"""One pass over one camera of a bag, which keeps only what the calibration needs."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pansr_core.bags.frames import Selection, read_frames
from pansr_core.bags.reader import Bag
from pansr_core.bags.topics import Topics
from pansr_core.calibration.features import Features, FeatureTracker
from pansr_core.calibration.keyframe import Keyframe
from pansr_core.calibration.mounting import UNCORRECTED
from pansr_core.calibration.sensor_log import SensorLog
from pansr_core.errors import PansrError
from pansr_core.messages.sensors import SENSOR_INPUTS, seconds
from pansr_core.navigation.geometry.lens import Lens
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.pipeline.parameters import Parameters
from pansr_core.structures.segmentation import Segmenter

LONGEST_S = 120
KEYFRAMES = 40
_LEAST_RATE_HZ = 10  # faster cameras are thinned out to between this and twice this
_LOOK_AHEAD_S = 0.15  # by which the sensors are read ahead of the pictures


class Recording(NamedTuple):
    lens: Lens
    camera_frame: str
    stamps_s: np.ndarray  # [F], ascending
    bag_times_s: np.ndarray  # [F], from the bag's start
    features: list[Features]  # [F]
    keyframes: list[Keyframe]
    sensors: Sensors
    log: SensorLog
    clock_offset_s: float  # from the stamps to the sensors' clock, by when they were recorded
    period_s: float  # of the IMU, or else of the odometry
    notes: list[str]

    @property
    def keyframe_stamps_s(self) -> np.ndarray:
        return self.stamps_s[[keyframe.frame for keyframe in self.keyframes]]


class Span(NamedTuple):
    """In seconds from the bag's start."""

    start_s: float
    end_s: float
    moment_s: float | None = None  # its frame is made a keyframe


def read_recording(
    bag: Bag,
    topics: Topics,
    parameters: Parameters,
    segment: Segmenter,
    span: Span,
    on_progress: Callable[[float], object] = lambda _: None,
) -> Recording:
    """`on_progress` is told how many seconds of the span have been read."""
    bag_s = max((bag.end_ns - bag.start_ns) / 1e9, 1e-3)
    every = max(1, int(bag.counts[topics.image or ""] / bag_s / _LEAST_RATE_HZ))
    interval_s = (span.end_s - span.start_s) / KEYFRAMES
    sensors = Sensors(parameters.model_copy(update=UNCORRECTED))
    log = SensorLog(sensors)
    tracker = FeatureTracker()
    lens = None
    camera_frame = ""
    stamps_s: list[float] = []
    bag_times_s: list[float] = []
    clock_offsets_s = []
    features = []
    keyframes: list[Keyframe] = []
    skipped: Counter[str] = Counter()
    moment_s = span.moment_s
    due_s = span.start_s

    for frame in read_frames(bag, topics, Selection(span.start_s, span.end_s, every)):
        for name, message in frame.sensors:
            if name in SENSOR_INPUTS:
                SENSOR_INPUTS[name].read(sensors, message)
        if frame.rgb is None:
            skipped[frame.problem] += 1
            continue
        if lens is None:
            lens = _lens(sensors, frame.rgb.shape[:2], topics, parameters)
            camera_frame = frame.header.frame_id
        log.catch_up(camera_frame)
        stamp_s = seconds(frame.header.stamp)
        if frame.rgb.shape[:2] != lens.size:
            skipped["its size differs from the first one's"] += 1
            continue
        if stamps_s and stamp_s <= stamps_s[-1]:
            skipped["its stamp does not advance"] += 1
            continue

        bag_time_s = (frame.time_ns - bag.start_ns) / 1e9
        is_moment = moment_s is not None and bag_time_s >= moment_s
        surfaces = None
        if bag_time_s >= due_s or is_moment:
            keyframes.append(Keyframe.of(len(stamps_s), frame.rgb, segment(frame.rgb), lens))
            surfaces = keyframes[-1].surfaces
            due_s = max(due_s + interval_s, bag_time_s + interval_s / 2)
            moment_s = None if is_moment else moment_s
        features.append(tracker.update(frame.rgb, surfaces))
        stamps_s.append(stamp_s)
        bag_times_s.append(bag_time_s)
        if (newest_s := log.newest_s()) is not None:
            clock_offsets_s.append(newest_s - _LOOK_AHEAD_S - stamp_s)
        on_progress(bag_time_s - span.start_s)

    notes = [f"{count} frame(s) were skipped: {why}" for why, count in skipped.most_common(3)]
    if lens is None or len(stamps_s) < 2:
        raise PansrError("; ".join([f"{topics.image} has fewer than two usable frames", *notes]))
    log.catch_up(camera_frame, is_last=True)
    return Recording(
        lens,
        camera_frame,
        np.array(stamps_s),
        np.array(bag_times_s),
        features,
        keyframes,
        sensors,
        log,
        float(np.median(clock_offsets_s)) if clock_offsets_s else 0.0,
        bag_s / max(bag.counts[topics.imu or topics.odom or ""], 1),
        notes,
    )


def _lens(sensors: Sensors, size: tuple[int, ...], topics: Topics, parameters: Parameters) -> Lens:
    if sensors.calibration is None:
        raise PansrError(
            f"the bag has no CameraInfo for {topics.image}: calibrate the lens, for example with "
            "camera_calibration, and record its camera_info topic too"
        )
    is_rectified = parameters.is_rectified(topics.image or "")
    return Lens(sensors.calibration, (size[0], size[1]), is_rectified)
