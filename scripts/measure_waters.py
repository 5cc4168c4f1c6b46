"""Measures models on buoys, mixed waters, rivers and one coast, as a Markdown table.

    python scripts/measure_waters.py DATA MODEL... [--every N]

DATA holds buoy_colours, waters, water_masks and mastr_panoptic, which docs/lite.md describes.
"""

import json
from pathlib import Path

import numpy as np
import torch
import typer
from torchvision.ops import box_iou

from pansr_core import Predictor
from pansr_core.data.split import Split
from pansr_core.evaluation.panoptic_quality import PanopticQuality
from pansr_core.structures.classes import BUOY, SKY, WATER
from pansr_core.structures.labels import labels_of
from pansr_core.support.pictures import read_picture

Figures = dict[str, float]

FOUND_IOU = 0.3  # the boxes are loose, and many are a few pixels across
WHOLLY = 0.99


def percent(part: np.ndarray, whole: np.ndarray) -> float:
    return 100 * int(np.count_nonzero(part & whole)) / max(int(np.count_nonzero(whole)), 1)


def water_iou(called_water: np.ndarray, is_water: np.ndarray) -> float:
    return percent(called_water & is_water, called_water | is_water)


def buoys(model: Predictor, folder: Path, every: int) -> Figures:
    wholly_water = []
    found = []
    pictures = json.loads((folder / "boxes.json").read_text())
    for name in sorted(pictures)[::every]:
        result = model(read_picture(folder / "images" / name))
        reported = [o.box_xyxy for o in result.obstacles if o.category.id == BUOY.id]
        reported_xyxy = torch.tensor(reported).reshape(-1, 4)
        for _, left, top, right, bottom in pictures[name]:
            wholly_water.append(
                np.mean(result.semantic[top:bottom, left:right] == WATER.id) > WHOLLY
            )
            ious = box_iou(torch.tensor([[left, top, right, bottom]]), reported_xyxy)
            found.append(bool((ious > FOUND_IOU).any()))
    return {
        "buoys: wholly labelled water, %": 100 * np.mean(wholly_water),
        "buoys: found as buoys, %": 100 * np.mean(found),
    }


def mixed_waters(model: Predictor, split: Split, every: int) -> Figures:
    """Over the pixels that are not void."""
    quality = PanopticQuality(split.classes)
    true_ids = []
    said_ids = []
    dry_flags = []
    for number in range(0, len(split), every):
        rgb, labels = split[number]
        result = model(rgb)
        quality.add(labels, labels_of(result))
        is_known = labels.indices > 0
        true_ids.append(labels.category_ids()[is_known])
        said_ids.append(result.semantic[is_known])
        dry_flags.append(np.full(is_known.sum(), split.entries[number].name.startswith("no_water")))
    truth = np.concatenate(true_ids)
    called_water = np.concatenate(said_ids) == WATER.id
    is_obstacle = (truth != WATER.id) & (truth != SKY.id)
    is_dry = np.concatenate(dry_flags)
    return {
        "mixed waters: water IoU, %": water_iou(called_water, truth == WATER.id),
        "mixed waters: obstacle pixels called water, %": percent(called_water, is_obstacle),
        "mixed waters: aPQ_th": quality.summary()["aPQ_th"],
        "rooms, roads and lawns: pixels called water, %": percent(called_water, is_dry),
    }


def rivers(model: Predictor, folder: Path, every: int) -> Figures:
    masks = []
    said = []
    for path in sorted((folder / "images").iterdir())[::every]:
        masks.append(read_picture(folder / "masks" / f"{path.stem}.png")[..., 0].ravel() == 1)
        said.append(model(read_picture(path)).semantic.ravel() == WATER.id)
    is_water = np.concatenate(masks)
    called_water = np.concatenate(said)
    return {
        "rivers: water IoU, %": water_iou(called_water, is_water),
        "rivers: other pixels called water, %": percent(called_water, ~is_water),
    }


def coast(model: Predictor, split: Split, every: int) -> Figures:
    quality = PanopticQuality(split.classes)
    for number in range(0, len(split), every):
        rgb, labels = split[number]
        quality.add(labels, labels_of(model(rgb)))
    return {f"own coast: {name}": quality.summary()[name] for name in ("PQ_st", "aPQ_th")}


def measure(model: Predictor, data: Path, every: int) -> Figures:
    return (
        buoys(model, data / "buoy_colours", every)
        | mixed_waters(model, Split(data / "waters" / "val"), every)
        | rivers(model, data / "water_masks" / "val", every)
        | coast(model, Split(data / "mastr_panoptic" / "val"), every)
    )


def main(data: Path, models: list[str], every: int = 1) -> None:
    """With --every N, only every Nth picture is used."""
    columns = [measure(Predictor.load(model, "cpu"), data, every) for model in models]
    print("| |", " | ".join(models), "|")
    print("|---" * (1 + len(models)) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{figures[name]:.1f}" for figures in columns), "|")


if __name__ == "__main__":
    typer.run(main)
