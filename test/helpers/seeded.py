"""The seeded weights that the parity vectors were recorded with, in the published layouts."""

import functools
import json
import sys
import zlib
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

PARITY = Path(__file__).parents[1] / "fixtures" / "parity"


def _manifest(model):
    return json.loads((PARITY / f"{model}.tensors.json").read_text())


def hollow_layout(model):
    """The .pth's names and shapes, all views of one zero, so that its file is tiny."""
    manifest = _manifest(model)
    shapes = {
        name: manifest[entry.get("same_as", name)]["shape"] for name, entry in manifest.items()
    }
    return {name: torch.zeros(()).expand(shape) for name, shape in shapes.items()}


@functools.lru_cache(maxsize=1)
def pth_layout(model):
    """Every tensor is mean + std * noise, with the noise seeded by the tensor's name."""
    manifest = _manifest(model)
    state = {}
    for name, entry in manifest.items():
        if "same_as" not in entry:
            noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(entry["shape"])
            values = np.asarray(entry["mean"]) + entry["std"] * noise
            state[name] = torch.from_numpy(np.asarray(values).astype(entry["dtype"]))
    return {name: state[entry.get("same_as", name)] for name, entry in manifest.items()}


def hub_layout(model, state):
    names = (PARITY / f"{model}.hub_names.txt").read_text().split()
    return {name: state[name.removeprefix("model.")] for name in names}


if __name__ == "__main__":  # python test/helpers/seeded.py resnet50|swin_l FILE.safetensors
    save_file(hub_layout(sys.argv[1], pth_layout(sys.argv[1])), sys.argv[2])
