"""Measures the CPU time of the picture checks on one core, for 1080p frames."""

import time

import cv2
import numpy as np
import torch

from pansr_core.navigation.checks.appearance import AppearanceWatch
from pansr_core.navigation.checks.picture import PictureWatch
from pansr_core.navigation.scanner import Scanner
from pansr_core.navigation.scans.unknown_water import end_at_unknown
from pansr_core.simulation.fixed_camera import FixedCamera
from pansr_core.simulation.scenarios import harbour_frame
from pansr_core.structures.classes import LARS_CLASSES, WATER
from pansr_core.structures.segmentation import Segmentation
from pansr_core.support.allocator import reuse_freed_memory

_FRAMES = 400


def main() -> None:
    reuse_freed_memory()  # as the node does
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    frames = [harbour_frame(time_s, 1920, 1080) for time_s in (0, 0.1)]
    panoptic = frames[0].labels.category_ids().astype(np.uint16)
    camera = FixedCamera(panoptic.shape, horizon_row=540)
    scan = camera.scan(Scanner(), frames[0].rgb, Segmentation(panoptic, (), LARS_CLASSES), 0).scan
    assert scan is not None
    for frame in frames:
        frame.rgb[600:, :600] = 90  # a cover, so that beams have to be ended too

    is_visible = camera.field.is_visible
    picture = PictureWatch()
    appearance = AppearanceWatch()
    times_ms = []
    for number in range(_FRAMES):
        rgb = frames[number % 2].rgb
        time_s = number / 10
        started_s = time.process_time()
        picture.check(rgb, is_visible, time_s, frozen_after_s=1)
        unknown = appearance.check(rgb, panoptic, WATER.id, is_visible, np.array([0, 1]), time_s)
        end_at_unknown(scan, unknown.is_unknown, camera.field, camera.view)
        times_ms.append(1000 * (time.process_time() - started_s))
    p50, p99 = np.percentile(times_ms[1:], (50, 99))
    print(f"picture checks: p50 {p50:.2f} ms, p99 {p99:.2f} ms; first frame {times_ms[0]:.0f} ms")


if __name__ == "__main__":
    main()
