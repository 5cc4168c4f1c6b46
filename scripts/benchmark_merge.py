"""Times the panoptic merge of a 1080p frame, at lars-r50's shapes, with few and many obstacles.

python scripts/benchmark_merge.py [DEVICE]
"""

import sys
import timeit
from functools import partial

import numpy as np
import torch

from pansr_core.inference.devices import choose_device
from pansr_core.model.architectures import merge
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.structures.classes import LARS_CLASSES

STUFF_QUERIES = 50


def scene(obstacles: int) -> Prediction:
    """Sky, shore and water in bands, and boats of about 40 by 24 pixels on a grid."""
    features = torch.zeros(256, 256, 456)
    embeddings = torch.zeros(300, 256)
    logits = torch.full((300, 12), -9.0)
    boxes = torch.full((300, 4), 0.5)
    features[0] = 10
    for query, (logit, top, bottom) in enumerate([(11, 0, 90), (9, 90, 120), (10, 120, 256)]):
        features[1 + query, top:bottom] = 20
        logits[query, logit] = 4
        embeddings[query, 0] = -1
        embeddings[query, 1 + query] = 1
    for number in range(obstacles):
        query = STUFF_QUERIES + number
        row, column = divmod(number, 20)
        logits[query, 1] = 4
        embeddings[query, 0] = 1
        boxes[query] = torch.tensor([0.03 + column / 21, 0.5 + row / 21, 0.02, 0.022])
    return Prediction(logits[None], boxes[None], embeddings[None], features[None], boxes.sum())


def main(device: torch.device) -> None:
    half = torch.float16 if device.type == "cuda" else torch.float32
    for count in (10, 200):
        made = scene(count)
        assert made.boxes is not None
        features = made.mask_features.to(device, half)
        prediction = Prediction(
            class_logits=made.class_logits.to(device),
            boxes=made.boxes.to(device),
            mask_embeddings=made.mask_embeddings.to(device, half),
            mask_features=features.contiguous(memory_format=torch.channels_last),
            checksum=made.checksum.to(device),
        )
        rules = MergeRules(LARS_CLASSES, PanSRConfig(stuff_queries=STUFF_QUERIES))
        run = partial(merge, prediction, rules, (1024, 1820), (1080, 1920))
        found = len(run().obstacles)
        times = 1000 * np.percentile(timeit.repeat(run, number=1, repeat=40), (50, 99))
        print(
            f"merge of {found} obstacles on {device}: p50 {times[0]:.2f} ms, p99 {times[1]:.2f} ms"
        )


if __name__ == "__main__":
    main(choose_device(sys.argv[1] if len(sys.argv) > 1 else "auto"))
