"""Runs the real node at a 30 Hz input, with faults mixed in. Run it after `. .ros/env.sh`.

python scripts/soak_node.py [MINUTES [MODEL]]
"""

import gc
import json
import signal
import sys
import time
from collections import Counter
from typing import Any

import numpy as np

from pansr_core.simulation.scenarios import harbour_boat, harbour_frame
from pansr_ros.harness.node_harness import NodeHarness, running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat
from pansr_ros.message_factory import message_class

RATE_HZ = 30
SCENE_FRAMES = 60
WARM_UP_SHARE = 0.2
MOST_GROWTH = 0.05
# Every so many frames; primes, so that they meet in changing ways.
BAD_FRAME = 101
JUMP_BACK = 1009
JUMP_AHEAD = 1511
CAMERA_RESTART = 1801
REACTIVATION = 5003


class Soak:
    def __init__(self, harness: NodeHarness) -> None:
        self._harness = harness
        self._pictures = [harbour_frame(n / RATE_HZ).rgb for n in range(SCENE_FRAMES)]
        self._simulated = SimulatedBoat(harness)
        self.events = Counter[str]()
        self.ages_ms: list[float] = []
        self.is_first: list[bool] = []  # of each result: since the model was loaded
        self.models_ms: list[float] = []
        self.memory_mb: list[float] = []
        self._is_loaded_anew = True
        self._jumps_s = 0.0
        self._sent_s: dict[tuple[int, int], float] = {}
        obstacles = message_class("pansr_ros/ObstacleArray")
        harness.node.create_subscription(obstacles, "/pansr/obstacles", self._note_age, 5)

    def run(self, minutes: float) -> None:
        gc.freeze()  # a full collection here would pass for the node's delay
        harness = self._harness
        started_s = time.monotonic()
        while (now_s := time.monotonic() - started_s) < 60 * minutes:
            self.events["frames"] += 1
            number = self.events["frames"]
            self._disturb(number)
            self._send(number, time.monotonic() - started_s)
            next_s = time.monotonic() + 1 / RATE_HZ - (time.monotonic() - started_s) % (1 / RATE_HZ)
            while (left_s := next_s - time.monotonic()) > 0:
                harness.handle_one(left_s)
            self.events["scans"] += len(harness.received.pop("scan", []))
            for report in harness.received.pop("diagnostics", []):
                values = report.status[0].values
                self.models_ms += [float(v.value) for v in values if v.key == "model_ms"]
            if number % RATE_HZ == 0 and now_s > 60 * minutes * WARM_UP_SHARE:
                self.memory_mb.append(harness.memory_mb())

    def _disturb(self, number: int) -> None:
        for period, jump_s in ((JUMP_BACK, -20), (JUMP_AHEAD, 45)):
            if number % period == 0:
                self._jumps_s += jump_s
                self.events["time jumps"] += 1
        if number % CAMERA_RESTART == 0:
            self.events["camera restarts"] += 1
            self._harness.start_camera(reliable=self.events["camera restarts"] % 2 == 0)
        if number % REACTIVATION == 0:
            assert self._harness.change_state("deactivate")
            assert self._harness.change_state("activate")
            self.events["reactivations"] += 1
            self._is_loaded_anew = True

    def _send(self, number: int, time_s: float) -> None:
        shown = number % SCENE_FRAMES
        boat = harbour_boat(shown / RATE_HZ)
        image = self._simulated.picture(time_s + self._jumps_s, self._pictures[shown], boat)
        if number % BAD_FRAME == 0:
            image.step = 0
            self.events["bad frames"] += 1
        self._sent_s[image.header.stamp.sec, image.header.stamp.nanosec] = time.monotonic()
        self._harness.camera.publish(image)

    def _note_age(self, array: Any) -> None:
        """As it arrives, which may be in the middle of a restart."""
        stamp = array.header.stamp
        self.ages_ms.append(1000 * (time.monotonic() - self._sent_s[stamp.sec, stamp.nanosec]))
        self.is_first.append(self._is_loaded_anew)
        self._is_loaded_anew = False


def report(soak: Soak) -> bool:
    """Whether the memory stayed flat."""
    # Medians, as the buffers of the frame in hand come and go.
    parts_mb = [np.median(part) for part in np.array_split(soak.memory_mb, 8)]
    model_ms = np.median(soak.models_ms)
    p50, p99, most = np.percentile(soak.ages_ms, (50, 99, 100))
    is_late = np.array(soak.ages_ms) > 2 * model_ms
    print(", ".join(f"{count} {name}" for name, count in soak.events.items()))
    print(
        f"memory after warm-up: from {parts_mb[0]:.0f} MB to {parts_mb[-1]:.0f}, "
        f"at most {max(parts_mb):.0f}\n"
        f"model {model_ms:.0f} ms; age of {len(is_late)} results: p50 {p50:.0f} ms, "
        f"p99 {p99:.0f}, at most {most:.0f}\n"
        f"{is_late.sum()} were over two model times, "
        f"{(is_late & soak.is_first).sum()} of them the first after loading the model"
    )
    return max(parts_mb) < (1 + MOST_GROWTH) * parts_mb[0]


def main(minutes: str = "20", model: str = "lite") -> None:
    parameters = {"model": json.dumps(model), "use_sim_time": True}
    with running_node(parameters, ["scan"]) as harness:
        soak = Soak(harness)
        soak.run(float(minutes))
        is_flat = report(soak)
        signalled_s = time.monotonic()
        harness.process.send_signal(signal.SIGINT)
        status = harness.process.wait()
    print(f"Ctrl-C ended it in {time.monotonic() - signalled_s:.2f} s, with status {status}")
    sys.exit(0 if is_flat and status == 0 else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
