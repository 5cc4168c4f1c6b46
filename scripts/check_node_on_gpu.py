"""Checks and times the installed node, in its own process, with 1080p pictures over DDS.

Run it after `. .ros/env.sh`. `make gpu-check` does so for lite and for a seeded lars-r50.
"""

import argparse
import itertools
import json
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pansr_core.data.footage import find_footage, read_footage
from pansr_core.errors import BadImageError, PansrError
from pansr_core.inference.benchmark import percentiles
from pansr_core.inference.predictor import Predictor
from pansr_core.inference.self_check import agreement
from pansr_core.pipeline.parameters import Parameters
from pansr_core.simulation.scenarios import harbour_boat, harbour_frame
from pansr_core.structures.classes import Category
from pansr_core.structures.segmentation import Obstacle, Segmentation
from pansr_ros.harness.node_harness import NodeHarness, running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat
from pansr_ros.message_factory import message_class

WIDTH = 1920
HEIGHT = 1080
MOST_PICTURES = 8
CAMERAS = {"bow": 0, "port": 90, "stern": 180, "starboard": -90}  # with their yaw in degrees
FOCAL_PX = 1400.0
LEAST_ROUNDS = 3
TIMEOUT_S = 120


def pictures_at_1080p(inputs: list[Path]) -> list[np.ndarray]:
    if not inputs:
        return [harbour_frame(number / 10, WIDTH, HEIGHT).rgb for number in range(2)]
    pictures = []
    for frame in itertools.islice(read_footage(find_footage(inputs)), MOST_PICTURES):
        if isinstance(frame, BadImageError):
            raise frame
        pictures.append(cv2.resize(frame.rgb, (WIDTH, HEIGHT)))
    return pictures


def published_segmentation(results: dict[str, Any], classes: tuple[Category, ...]) -> Segmentation:
    """One frame's messages, back in the form that a Predictor gives."""
    by_id = {category.id: category for category in classes}
    obstacles = []
    for message in results["obstacles"].obstacles:
        centre = message.bbox.center.position
        left = centre.x - message.bbox.size_x / 2
        top = centre.y - message.bbox.size_y / 2
        obstacle = Obstacle(
            segment_id=message.segment_id,
            category=by_id[message.class_id],
            confidence=message.confidence,
            box_xyxy=(left, top, left + message.bbox.size_x, top + message.bbox.size_y),
            area_px=message.area_px,
            waterline_xy=(message.waterline_column, message.waterline_row),
        )
        obstacles.append(obstacle)
    panoptic = np.frombuffer(results["panoptic"].data, np.uint16).reshape(HEIGHT, WIDTH)
    return Segmentation(panoptic, tuple(obstacles), classes)


def check_results(
    parameters: dict[str, object], pictures: list[np.ndarray], reference: Predictor | None
) -> dict[str, Any]:
    """Every picture must give label images, obstacles and a scan, like the reference's if any."""
    # The pictures are not of this boat's camera, and seeded weights see no sea. The checks on a
    # picture would rightly withhold those scans.
    unchecked = {name: False for name in Parameters.model_fields if name.startswith("check_")}
    topics = ["panoptic", "semantic", "obstacles", "scan"]
    frames = []
    with running_node(parameters | unchecked | {"use_sim_time": True}, topics) as harness:
        boat = SimulatedBoat(harness)
        harness.process_frame(boat.picture(0, pictures[-1], harbour_boat(0)))  # a warm-up
        for number, rgb in enumerate(pictures, 1):
            image = boat.picture(number / 10, rgb, harbour_boat(number / 10))
            frames.append(harness.process_frame(image, also=["scan"]))
    report: dict[str, Any] = {
        "obstacles": [len(results["obstacles"].obstacles) for results in frames],
        "beams": [len(results["scan"].ranges) for results in frames],
    }
    if reference:
        report["against_the_cpu"] = []
        for rgb, results in zip(pictures, frames, strict=True):
            found = published_segmentation(results, reference.card.classes)
            result = agreement(reference(rgb), found, reference.min_confidence)
            if not result.is_close or bytes(results["semantic"].data) != found.semantic.tobytes():
                raise PansrError(f"the node's results differ from the CPU's: {result}")
            report["against_the_cpu"].append(result._asdict())
    return report


class Cameras:
    """Sends the pictures in turn, and notes when each result arrives."""

    def __init__(self, harness: NodeHarness, names: list[str], pictures: list[np.ndarray]) -> None:
        self._harness = harness
        self._images = {name: harness.add_camera(f"/{name}/image") for name in names}
        info_type = message_class("sensor_msgs/CameraInfo")
        self._infos = [
            harness.node.create_publisher(info_type, f"/{name}/camera_info", 1) for name in names
        ]
        matrix = np.array([FOCAL_PX, 0, WIDTH / 2, 0, FOCAL_PX, HEIGHT / 2, 0, 0, 1])
        self._info = info_type(width=WIDTH, height=HEIGHT, k=matrix)
        self._messages = itertools.cycle([harness.image(rgb) for rgb in pictures])
        self.latencies_ms: dict[str, list[float]] = {name: [] for name in names}

    def publish(self) -> None:
        message = next(self._messages)
        for info, camera in zip(self._infos, self._images.values(), strict=True):
            info.publish(self._info)
            message.header = self._harness.header()
            camera.publish(message)

    def collect(self) -> int:
        """Returns how many results each camera has had, at the least."""
        now_ns = self._harness.node.get_clock().now().nanoseconds
        for name, latencies_ms in self.latencies_ms.items():
            for result in self._harness.received.pop(f"{name}/obstacles", []):
                stamp_ns = result.header.stamp.sec * 10**9 + result.header.stamp.nanosec
                latencies_ms.append((now_ns - stamp_ns) / 1e6)
        return min(map(len, self.latencies_ms.values()))

    def one_at_a_time(self, seconds: float) -> list[float]:
        """Each camera sends once all have their results. Returns the latencies."""
        end_s = time.monotonic() + seconds
        rounds = 0
        while rounds < LEAST_ROUNDS or time.monotonic() < end_s:
            self.publish()
            rounds += 1
            self._harness.wait_for(lambda n=rounds: self.collect() >= n, "the results")  # type: ignore[misc]
        return [ms for latencies_ms in self._take().values() for ms in latencies_ms]

    def at_rate(self, rate_hz: float, seconds: float) -> dict[str, Any]:
        """Each camera sends at `rate_hz`, whether or not the node keeps up."""
        started_s = time.monotonic()
        self._harness.received["scan"].clear()
        sent = 0
        elapsed_s = 0.0
        while elapsed_s < seconds or self.collect() < LEAST_ROUNDS:
            if elapsed_s > seconds + TIMEOUT_S:
                raise PansrError(f"some camera gets almost no results at {rate_hz:g} Hz")
            if sent <= elapsed_s * rate_hz:
                self.publish()
                sent += 1
            for _ in range(3 * len(self._images)):  # results must not queue up here
                self._harness.handle_one(0.0002)
                self.collect()
            elapsed_s = time.monotonic() - started_s
        latencies_ms = self._take()
        every_ms = [ms for of_camera in latencies_ms.values() for ms in of_camera]
        return {
            "sent_per_s_each": round(sent / elapsed_s, 1),
            "results_per_s": {n: round(len(ms) / elapsed_s, 1) for n, ms in latencies_ms.items()},
            "publish_to_result": percentiles(every_ms),
            "merged_scans_per_s": round(len(self._harness.received["scan"]) / elapsed_s, 1),
        }

    def _take(self) -> dict[str, list[float]]:
        taken = self.latencies_ms
        self.latencies_ms = {name: [] for name in taken}
        return taken


def time_node(
    parameters: dict[str, object], pictures: list[np.ndarray], count: int, options: Any
) -> dict[str, Any]:
    names = list(CAMERAS)[:count]
    boat: dict[str, object] = {
        "cameras": f"[{', '.join(names)}]",
        "mount": "parameters",
        "attitude": "fixed",
        "camera_xyz_m": [0.0, 0.0, 2.0],
        **{f"{name}.camera_rpy_deg": [0.0, 0.0, float(CAMERAS[name])] for name in names},
    }
    topics = ["scan", *(f"{name}/obstacles" for name in names)]
    with running_node(parameters | boat, topics) as harness:
        cameras = Cameras(harness, names, pictures)
        cameras.one_at_a_time(0)  # a warm-up
        return {
            "publish_to_result": percentiles(cameras.one_at_a_time(options.seconds)),
            "under_load": cameras.at_rate(options.rate_hz / count, options.seconds),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, help="by default, simulated ones")
    parser.add_argument("--model", default="lite")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--compare", action="store_true", help="with plain float32 on the CPU")
    parser.add_argument("--seconds", type=float, default=10, help="of each timing")
    parser.add_argument("--rate-hz", type=float, default=120, help="of all cameras together")
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args()

    pictures = pictures_at_1080p(options.pictures)
    parameters: dict[str, object] = {
        "model": json.dumps(options.model),
        "device": options.device,
        # Named, so that a failure stops the check instead of stepping down.
        "precision": "float32" if options.device == "cpu" else "float16",
        "frozen_after_s": 0,
        "max_age_s": 60,
    }
    reference = Predictor.load(options.model, "cpu", precision="plain") if options.compare else None
    report = {
        "parameters": parameters,
        "pictures": [str(path) for path in options.pictures] or "simulated",
        "results": check_results(parameters, pictures, reference),
        "one_camera": time_node(parameters, pictures, 1, options),
        "four_cameras": time_node(parameters, pictures, 4, options),
    }
    options.json.write_text(json.dumps(report, indent=2) + "\n")
    print(options.json.read_text())


if __name__ == "__main__":
    try:
        main()
    except PansrError as error:
        sys.exit(f"check_node_on_gpu: {error}")
