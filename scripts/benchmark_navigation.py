"""Times all checks, the scan, tracking and the map on one core, for 1080p frames of a trip.

python scripts/benchmark_navigation.py [FRAMES]
"""

import sys
import time

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation

from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.map.local_map import LocalMap
from pansr_core.navigation.navigator import Navigator
from pansr_core.pipeline.parameters import Parameters
from pansr_core.simulation.boat import Boat, calibration_of
from pansr_core.simulation.scenarios import harbour_frame
from pansr_core.structures.classes import BUOY, FIRST_OBSTACLE_SEGMENT, LARS_CLASSES
from pansr_core.structures.segmentation import Obstacle, Segmentation
from pansr_core.support.allocator import reuse_freed_memory

WIDTH = 1920
HEIGHT = 1080


def with_buoys(class_ids: np.ndarray, count: int) -> Segmentation:
    """The harbour's labels, with `count` obstacles drawn into them."""
    panoptic = class_ids.astype(np.uint16)
    obstacles = []
    for number in range(count):
        segment_id = FIRST_OBSTACLE_SEGMENT + number
        x = 60 + 1800 * number // count
        y = 660 + number % 5 * 70
        cv2.ellipse(panoptic, (x, y), (25, 14), 0, 0, 360, (segment_id,), -1)
        box = (x - 25, y - 14, x + 26, y + 15)
        obstacles.append(Obstacle(segment_id, BUOY, 1, box, 1, (x, y + 14)))
    return Segmentation(panoptic, tuple(obstacles), LARS_CLASSES)


def times_ms(rgb: np.ndarray, segmentation: Segmentation, frames: int) -> np.ndarray:
    """The boat moves at 2 m/s, ten frames a second, so that the map fills."""
    parameters = Parameters(mount="parameters", camera_xyz_m=(0, 0, 2), frozen_after_s=0)
    sensors = Sensors(parameters)
    sensors.calibration = calibration_of(Boat(0).camera(WIDTH, HEIGHT))
    sensors.odom.parent = "odom"
    navigator = Navigator(sensors)
    local_map = LocalMap()
    nearly_level = tuple(Rotation.from_euler("xy", [1e-4, 1e-4]).as_quat())
    times_s = []
    for number in range(frames):
        time_s = 1 + number / 10
        sensors.imu.add(time_s, nearly_level)
        sensors.odom.add(time_s, nearly_level, (2 * time_s, 0, 0))
        started_s = time.perf_counter()
        navigation = navigator.update(rgb, segmentation, time_s, "camera")
        if navigation.scan is None:
            raise SystemExit(str(navigation.fault))
        local_map = local_map.updated("", navigation, time_s, parameters)
        local_map.limit(navigation.scan, navigation.ego)
        times_s.append(time.perf_counter() - started_s)
    return 1000 * np.array(times_s)


def main(frames: str = "1200") -> None:
    reuse_freed_memory()  # as the node does
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    rgb, labels = harbour_frame(0, WIDTH, HEIGHT)
    for count in (5, 50):
        measured_ms = times_ms(rgb, with_buoys(labels.category_ids(), count), int(frames))
        p50, p99 = np.percentile(measured_ms[1:], (50, 99))
        thirds = ", ".join(f"{np.median(part):.1f}" for part in np.array_split(measured_ms, 3))
        print(
            f"{count} obstacles: p50 {p50:.1f} ms, p99 {p99:.1f} ms; by thirds of the trip "
            f"{thirds}; the first frame {measured_ms[0]:.0f} ms"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
