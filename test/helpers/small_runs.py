"""Data sets and recipes that train in seconds."""

from pathlib import Path

import torch

from pansr_core.data.coco_panoptic import write_split
from pansr_core.data.split import Split
from pansr_core.model.architectures import build_network
from pansr_core.simulation.render import render
from pansr_core.simulation.scene import Camera
from pansr_core.training.distributed import DistributedContext
from pansr_core.training.recipe_files import load_recipe
from pansr_core.training.samples import Samples
from pansr_core.training.train_state import TrainState

ARCHITECTURES = ["lite_short", "max_deeplab_lite"]
SMALL = [
    "pretrained_backbone=false", "batch_size=2", "data.crop=[96,128]", "short_side=96",
    "optimiser.warmup_steps=5", "data.copy_paste.least_area=9",
]  # fmt: skip
PLAIN = ["data.copy_paste=null", "data.colour=0", "data.roll_deg=0", "data.scale=[1,1]"]
ALONE = DistributedContext(torch.device("cpu"))


def frames_of(scene):
    cameras = [Camera(128, 96, 1.0, (x, 0, 2), yaw_rad=yaw) for x, yaw in ((14, -0.2), (26, 0.5))]
    return [render(scene, camera) for camera in cameras]


def data_set(root, frames, **options):
    for split in ("train", "val"):
        write_split(root / split, [(f"f{n}", frame) for n, frame in enumerate(frames)], **options)
    return root


def small(recipe, *overrides):
    has_points = hasattr(load_recipe(Path(recipe), []).losses, "points")
    points = ["losses.points=512"] if has_points else []
    return [*SMALL, *points, *overrides]


def train_arguments(recipe, data, out, *overrides):
    options = [word for override in small(recipe, *overrides) for word in ("--set", override)]
    return [
        "train",
        str(recipe),
        "--data",
        str(data),
        "--out",
        str(out),
        "--device",
        "cpu",
        *options,
    ]


def learner_and_samples(name, root, *overrides, context=ALONE):
    recipe = load_recipe(Path(name), small(name, *PLAIN, *overrides))
    samples = Samples([Split(root / "train")], recipe)
    torch.manual_seed(0)
    return TrainState(build_network(recipe.network, len(samples.classes)), recipe, context), samples
