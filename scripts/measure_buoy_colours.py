"""Measures buoy colours on labelled pictures, from the true boxes and from a model's masks."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from pansr_core.inference.predictor import Predictor
from pansr_core.navigation.colour.classifier import buoy_colours, is_buoy
from pansr_core.structures.classes import BUOY
from pansr_core.structures.segmentation import Obstacle
from pansr_core.support.pictures import read_picture

_LEAST_IOU = 0.3


def _ious(box_xyxy: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    starts = np.maximum(box_xyxy[:2], boxes_xyxy[:, :2])
    ends = np.minimum(box_xyxy[2:], boxes_xyxy[:, 2:])
    shared = (ends - starts).clip(0).prod(1)
    areas = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).prod(1)
    return shared / (areas + (box_xyxy[2:] - box_xyxy[:2]).prod() - shared)


def _print(title: str, pairs: Counter[tuple[str, str]]) -> None:
    right = sum(count for (truth, found), count in pairs.items() if truth == found)
    wrong = [f"{a} as {b} {count}" for (a, b), count in sorted(pairs.items()) if a != b]
    print(f"{title}: {right} of {pairs.total()} right; {', '.join(wrong)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="images/, and boxes.json: [colour, left, top, right, bottom]s."
    )
    parser.add_argument("--skip", type=int, default=0, help="Pictures to leave out, in name order.")
    parser.add_argument("--model", default="lite")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    predictor = Predictor.load(options.model)
    labelled = sorted(json.loads((options.folder / "boxes.json").read_bytes()).items())

    by_box: Counter[tuple[str, str]] = Counter()
    by_mask: Counter[tuple[str, str]] = Counter()
    times_s = []
    for name, entries in labelled[options.skip :]:
        rgb = read_picture(options.folder / "images" / name)
        truths = [entry[0] for entry in entries]
        boxes = [Obstacle(0, BUOY, 1, tuple(entry[1:]), 0, (0, 0)) for entry in entries]
        names = buoy_colours(rgb, np.zeros(rgb.shape[:2], np.uint16), boxes).names
        by_box.update(zip(truths, names, strict=True))

        found = predictor(rgb)
        buoys = list(filter(is_buoy, found.obstacles))
        started_s = time.process_time()
        names = buoy_colours(rgb, found.panoptic, buoys).names
        times_s.append(time.process_time() - started_s)
        for buoy, colour in zip(buoys if boxes else [], names, strict=False):
            ious = _ious(np.array(buoy.box_xyxy), np.array([box.box_xyxy for box in boxes]))
            if ious.max() > _LEAST_IOU:
                by_mask[truths[ious.argmax()], colour] += 1
    _print("boxes", by_box)
    _print(options.model, by_mask)
    print(f"median time for a picture's buoys: {1000 * np.median(times_s):.2f} ms")


if __name__ == "__main__":
    main()
