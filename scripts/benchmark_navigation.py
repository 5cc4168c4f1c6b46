"""Times navigation on one core, for a 1080p frame with a shore and 50 obstacles."""

import itertools
import timeit

import cv2
import numpy as np

from pansr_core.navigation.geometry.lens import Calibration
from pansr_core.navigation.geometry.sensors import Sensors
from pansr_core.navigation.navigator import Navigator
from pansr_core.navigation.settings import NavigationSettings
from pansr_core.structures.classes import BUOY, LARS_CLASSES, SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.segmentation import Obstacle, Segmentation


def crowded_harbour() -> Segmentation:
    rows, columns = np.ogrid[:1080, :1920]
    shore = rows - 560 - columns // 30
    bands = [shore > 0, shore > -90 - 30 * np.sin(columns / 40)]
    panoptic = np.select(bands, [WATER.id, STATIC_OBSTACLE.id], SKY.id).astype(np.uint16)
    obstacles = []
    for number in range(50):
        x = 60 + 36 * number
        y = 660 + number % 5 * 70
        cv2.ellipse(panoptic, (x, y), (25, 14), 0, 0, 360, (1000 + number,), -1)
        obstacles.append(
            Obstacle(1000 + number, BUOY, 1, (x - 25, y - 14, x + 26, y + 15), 1, (x, y + 14))
        )
    return Segmentation(panoptic, tuple(obstacles), LARS_CLASSES)


def main() -> None:
    cv2.setNumThreads(1)
    sensors = Sensors(
        NavigationSettings(mount="parameters", camera_xyz_m=(0, 0, 2), frozen_after_s=0)
    )
    matrix = (1400, 0, 960, 0, 1400, 540, 0, 0, 1)
    sensors.calibration = Calibration(1920, 1080, matrix, d=(-0.2, 0.05, 0, 0, 0))
    navigator = Navigator(sensors)
    segmentation = crowded_harbour()
    times_s = itertools.count(1, 0.1)
    rgb = cv2.cvtColor(segmentation.semantic * 17, cv2.COLOR_GRAY2RGB)

    def frame() -> None:
        time_s = next(times_s)
        for history in (sensors.imu, sensors.odom):
            history.add(time_s, (0, 0, 0, 1))
        if fault := navigator.update(rgb, segmentation, time_s, "camera").fault:
            raise fault

    first, *others = 1000 * np.array(timeit.repeat(frame, number=1, repeat=301))
    p50, p99 = np.percentile(others, (50, 99))
    print(f"navigation: p50 {p50:.2f} ms, p99 {p99:.2f} ms; the first frame {first:.0f} ms")


if __name__ == "__main__":
    main()
