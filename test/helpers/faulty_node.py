"""The real node, but a picture's width can make its model fail as a GPU would."""

import ctypes
import time

import torch

from pansr_core.inference.predictor import Predictor
from pansr_ros import node
from pansr_ros.main import main

LOST_DEVICE = 11
STUCK = 12
STUCK_HOLDING_THE_GIL = 13
healthy = Predictor.__call__


def faulty(predictor, rgb, **options):
    if rgb.shape[1] == LOST_DEVICE:
        Predictor.__call__ = lost
    if rgb.shape[1] == STUCK:
        print("in the slow frame", flush=True)
        while True:
            torch.ones(1000, 1000) @ torch.ones(1000, 1000)
            time.sleep(0.2)
    if rgb.shape[1] == STUCK_HOLDING_THE_GIL:
        node._LONGEST_SILENCE_S = 1
        time.sleep(1)
        ctypes.PyDLL(None).sleep(600)
    return healthy(predictor, rgb, **options)


def lost(*_, **__):
    raise RuntimeError("CUDA error: unspecified launch failure\nand more lines")


if __name__ == "__main__":
    Predictor.__call__ = faulty
    main()
