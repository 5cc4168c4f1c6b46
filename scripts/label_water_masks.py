"""Completes water-only masks with a model, giving a training split in the LaRS layout.

    python scripts/label_water_masks.py WATER_SPLIT LABELLED_SPLIT OUT_SPLIT

WATER_SPLIT has images/ and masks/ (1 is water). Its water is kept as given. The rest is
model-labelled sky or static obstacle, by a linear classifier on DINOv2 features that is fitted on
LABELLED_SPLIT, and is void where that is unsure.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
import torch.nn.functional as F
from rich.progress import track
from torch import Tensor, nn

from pansr_core.data.coco_panoptic import write_split
from pansr_core.data.split import Split
from pansr_core.model.inputs import normalise_and_pad
from pansr_core.structures.classes import SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import LabelledFrame, Labels, lars_segment
from pansr_core.support.pictures import read_picture

DINO = "vit_small_patch14_dinov2.lvd142m"
PATCH = 14
GRID = (16, 32)
FITTING_FRAMES = 120
SURE = 0.8
SEGMENTS = tuple(lars_segment(category.id) for category in (WATER, SKY, STATIC_OBSTACLE))


@torch.no_grad()
def patch_features(dino: nn.Module, rgb: np.ndarray) -> Tensor:
    small = cv2.resize(rgb, (GRID[1] * PATCH, GRID[0] * PATCH), interpolation=cv2.INTER_AREA)
    images = normalise_and_pad(torch.from_numpy(small).permute(2, 0, 1)[None])
    return dino(images)[0, 1:]


def fit_sky_classifier(dino: nn.Module, split: Split) -> nn.Module:
    features = []
    targets = []
    for number in track(np.linspace(0, len(split) - 1, FITTING_FRAMES).astype(int), "fitting"):
        rgb, labels = split[number]
        classes = labels.category_ids()
        sky, water = (
            cv2.resize(
                (classes == c.id).astype(np.float32), GRID[::-1], interpolation=cv2.INTER_AREA
            ).ravel()
            for c in (SKY, WATER)
        )
        features.append(patch_features(dino, rgb)[water < 0.5])
        targets.append(torch.from_numpy(sky[water < 0.5]))
    inputs = torch.cat(features)
    wanted = torch.cat(targets)
    classifier = nn.Linear(inputs.shape[1], 1)
    optimiser = torch.optim.AdamW(classifier.parameters(), lr=3e-3, weight_decay=1)
    for _ in range(400):
        optimiser.zero_grad()
        # Sky is by far the commoner, so it weighs less.
        logits = classifier(inputs)[:, 0]
        F.binary_cross_entropy_with_logits(logits, wanted, pos_weight=torch.tensor(0.3)).backward()
        optimiser.step()
    return classifier.requires_grad_(False)


def sharpen(sky: np.ndarray, rgb: np.ndarray, is_water: np.ndarray) -> np.ndarray:
    """Patches are coarse: where they mix, this picture's own colours of sky and land decide."""
    bins = np.ravel_multi_index(tuple(np.moveaxis(rgb // 16, 2, 0)), (16,) * 3)
    counts = [
        np.bincount(bins[is_sure & ~is_water], minlength=16**3) / (1 + (is_sure & ~is_water).sum())
        for is_sure in (sky > 0.9, sky < 0.1)
    ]
    colour_odds = ((counts[0] + 1e-4) / (counts[1] + 1e-4))[bins]
    odds = sky / (1 - sky + 1e-6) * np.clip(colour_odds, 1 / 50, 50)
    return cv2.medianBlur((odds / (1 + odds)).astype(np.float32), 3)


def reaching_the_top(is_sky: np.ndarray) -> np.ndarray:
    """Bright foliage is sometimes taken for sky, but it is cut off from the top edge."""
    _, regions = cv2.connectedComponents(is_sky.astype(np.uint8))
    return is_sky & np.isin(regions, regions[0])


def completed_frames(water_split: Path, labelled: Split) -> Iterator[tuple[str, LabelledFrame]]:
    torch.manual_seed(0)
    dino = timm.create_model(DINO, pretrained=True, dynamic_img_size=True, global_pool="").eval()
    classifier = fit_sky_classifier(dino, labelled)
    for path in track(sorted((water_split / "images").iterdir()), "labelling"):
        rgb = read_picture(path)
        is_water = read_picture(water_split / "masks" / f"{path.stem}.png")[..., 0] == 1
        logits = classifier(patch_features(dino, rgb)).view(1, 1, *GRID)
        sky = F.interpolate(logits, rgb.shape[:2], mode="bilinear")[0, 0].sigmoid().numpy()
        sky = sharpen(sky, rgb, is_water)
        choices = [is_water, reaching_the_top(~is_water & (sky > SURE)), sky < 1 - SURE]
        index = np.select(choices, [1, 2, 3]).astype(np.uint16)
        yield path.stem, LabelledFrame(rgb, Labels(index, SEGMENTS))


if __name__ == "__main__":
    water, labelled, out = map(Path, sys.argv[1:])
    write_split(out, completed_frames(water, Split(labelled)))
