"""Runs the real node at a 30 Hz input, with faults mixed in. Run it after `. .ros/env.sh`.

python scripts/soak_node.py [MINUTES [MODEL]]
"""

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


def soak(harness: NodeHarness, minutes: float) -> bool:
    pictures = [harbour_frame(n / RATE_HZ).rgb for n in range(SCENE_FRAMES)]
    simulated = SimulatedBoat(harness)
    events = Counter[str]()
    jumps_s = 0.0
    sent_s: dict[tuple[int, int], float] = {}
    ages_ms = []
    models_ms = []
    memory_mb = []

    def note_age(array: Any) -> None:
        """As it arrives, which may be in the middle of a restart."""
        stamp = array.header.stamp
        ages_ms.append(1000 * (time.monotonic() - sent_s[stamp.sec, stamp.nanosec]))

    harness.node.create_subscription(
        message_class("pansr_ros/ObstacleArray"), "/pansr/obstacles", note_age, 5
    )
    started_s = time.monotonic()
    while (now_s := time.monotonic() - started_s) < 60 * minutes:
        events["frames"] += 1
        number = events["frames"]
        for period, jump_s in ((JUMP_BACK, -20), (JUMP_AHEAD, 45)):
            if number % period == 0:
                jumps_s = jumps_s + jump_s
                events["time jumps"] = events["time jumps"] + 1
        if number % CAMERA_RESTART == 0:
            events["camera restarts"] += 1
            harness.start_camera(reliable=events["camera restarts"] % 2 == 0)
        if number % REACTIVATION == 0:
            events["reactivations"] += harness.change_state("deactivate") and harness.change_state(
                "activate"
            )
        shown = number % SCENE_FRAMES
        time_s = time.monotonic() - started_s + jumps_s
        image = simulated.picture(time_s, pictures[shown], harbour_boat(shown / RATE_HZ))
        if number % BAD_FRAME == 0:
            image.step = 0
            events["bad frames"] = events["bad frames"] + 1
        sent_s[image.header.stamp.sec, image.header.stamp.nanosec] = time.monotonic()
        harness.camera.publish(image)
        next_s = time.monotonic() + 1 / RATE_HZ - (time.monotonic() - started_s) % (1 / RATE_HZ)
        while (left_s := next_s - time.monotonic()) > 0:
            harness.handle_one(left_s)
        events["scans"] += len(harness.received.pop("scan", []))
        for report in harness.received.pop("diagnostics", []):
            models_ms += [float(v.value) for v in report.status[0].values if v.key == "model_ms"]
        if number % RATE_HZ == 0 and now_s > 60 * minutes * WARM_UP_SHARE:
            memory_mb.append(harness.memory_mb())

    # Medians, as the buffers of the frame in hand come and go.
    first, *_, last = parts = [np.median(part) for part in np.array_split(memory_mb, 8)]
    model_ms = np.median(models_ms)
    print(", ".join(f"{count} {name}" for name, count in events.items()))
    print(f"memory after warm-up: from {first:.0f} MB to {last:.0f}, at most {max(parts):.0f}")
    print(
        "model {:.0f} ms; age of {} results: p50 {:.0f} ms, p99 {:.0f}, at most {:.0f}; ".format(
            model_ms, len(ages_ms), *np.percentile(ages_ms, (50, 99, 100))
        )
        + f"{np.count_nonzero(np.array(ages_ms) > 2 * model_ms)} over two model times"
    )
    signalled_s = time.monotonic()
    harness.process.send_signal(signal.SIGINT)
    status = harness.process.wait()
    print(f"Ctrl-C ended it in {time.monotonic() - signalled_s:.2f} s, with status {status}")
    return status == 0 and max(parts) < (1 + MOST_GROWTH) * first


if __name__ == "__main__":
    length, model = [*sys.argv[1:], *["20", "lite"][len(sys.argv) - 1 :]]
    parameters = {"model": json.dumps(model), "use_sim_time": True}
    with running_node(parameters, ["scan"]) as node:
        sys.exit(not soak(node, float(length)))
