"""CPU time of the attitude checks on a 1080p frame, and of reading one IMU or /tf message."""

import itertools
import time
from collections.abc import Callable

import cv2
import numpy as np
from benchmark_navigation import HEIGHT, WIDTH, with_buoys

from pansr_core.bags.writer import header, make
from pansr_core.messages.basics import point, quaternion, transform_message
from pansr_core.messages.sensors import read_imu, read_transforms
from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.outline import trace_outline
from pansr_core.navigation.geometry.poses import IDENTITY, rotation_of
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.georeference import Georeferencer
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.simulation.scenarios import harbour_frame

_SETTINGS = NavigationSettings(mount="parameters", camera_xyz_m=(0, 0, 2))
_STEP_NS = 2_500_000  # 400 Hz


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times_s = []
    for _ in range(repeats):
        started_s = time.process_time()
        work()
        times_s.append(time.process_time() - started_s)
    return 1000 * float(np.median(times_s))


def time_checks(name: str, pitch_deg: float) -> None:
    """All of georeferencing, less the tracing of the outline, which ranging needs anyway."""
    sensors = Sensors(_SETTINGS)
    sensors.calibration = Calibration(1920, 1080, (1400, 0, 960, 0, 1400, 540, 0, 0, 1))
    force = point(make, (0, 0, 9.81), "Vector3")
    orientation = quaternion(make, rotation_of(0.001, np.radians(pitch_deg), 0))
    fields = {"orientation": orientation, "linear_acceleration": force}
    messages = [
        make("sensor_msgs/Imu", header=header(number * _STEP_NS, "imu"), **fields)
        for number in range(4000)
    ]
    unread = iter(messages)
    imu_ms = median_ms(lambda: read_imu(sensors, next(unread)), len(messages))

    rgb, labels = harbour_frame(0, WIDTH, HEIGHT)
    segmentation = with_buoys(labels.category_ids(), 50)
    georeferencer = Georeferencer(sensors, False)
    reference = georeferencer.update(rgb, segmentation, 1, "camera")
    times_s = itertools.count(2, 0.1)
    whole_ms = median_ms(lambda: georeferencer.update(rgb, segmentation, next(times_s), ""), 70)
    panoptic = segmentation.panoptic
    outline_ms = median_ms(lambda: trace_outline(panoptic, reference.field, reference.water), 70)
    print(f"{name}: {whole_ms - outline_ms:.2f} ms a frame; {1000 * imu_ms:.0f} µs an IMU message")


def time_transforms() -> None:
    sensors = Sensors(_SETTINGS)
    headers = [header(number * _STEP_NS, "base_link") for number in range(4000)]
    links = [transform_message(make, stamped, "gimbal", IDENTITY) for stamped in headers]
    unread = iter([make("tf2_msgs/TFMessage", transforms=[link]) for link in links])
    link_ms = median_ms(lambda: read_transforms(sensors, next(unread)), len(links))
    print(f"{1000 * link_ms:.0f} µs a link on /tf")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    time_checks("right attitude", 0)
    time_checks("attitude 6° wrong", -6)
    time_transforms()
