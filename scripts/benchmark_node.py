"""Times the real node with 1080p frames on loopback. Run it after `. .ros/env.sh`.

python scripts/benchmark_node.py [MODEL]
"""

import json
import sys
import time

import numpy as np

from pansr_core.simulation.scenarios import harbour_boat, harbour_frame
from pansr_ros.harness.node_harness import running_node
from pansr_ros.harness.simulated_boat import SimulatedBoat

FRAMES = 60
LISTENERS = (["obstacles", "scan"], ["obstacles", "scan", "detections", "panoptic", "semantic"])


def measure(model: str, topics: list[str]) -> None:
    rgb = harbour_frame(0, 1920, 1080).rgb
    trips = []
    parameters = {"model": json.dumps(model), "use_sim_time": True, "frozen_after_s": 0}
    with running_node(parameters, topics) as harness:
        simulated = SimulatedBoat(harness)
        for number in range(FRAMES):
            image = simulated.picture(number / 10, rgb, harbour_boat(0))
            started = time.perf_counter()
            harness.process_frame(image)
            trips.append(1000 * (time.perf_counter() - started))
        harness.received["diagnostics"].clear()
        camera = harness.wait_for(lambda: harness.received["diagnostics"], "diagnostics")[0].status[
            0
        ]
    values = {pair.key: pair.value for pair in camera.values}
    model_ms = float(values["model_ms"])
    node_ms = float(values["processing_ms"])
    p50, p99 = np.percentile(trips[5:], (50, 99))
    print(
        f"{', '.join(topics)}: model {model_ms:.1f} ms, the node {node_ms - model_ms:.1f} ms; "
        f"from publishing to the last result, with DDS: p50 {p50:.1f} ms, p99 {p99:.1f} ms"
    )


if __name__ == "__main__":
    for listened in LISTENERS:
        measure(sys.argv[1] if len(sys.argv) > 1 else "lite", listened)
