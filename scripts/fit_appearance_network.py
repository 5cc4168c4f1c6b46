"""Fits the network that tells water from covered, smeared, torn or badly exposed parts.

It learns from clean pictures and the simulator's, with faults injected into both. Each folder has
images/, and either masks/ (not 0 on water) or panoptic_masks/ (as in LaRS).
"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import torch
import typer
from numpy.random import Generator
from safetensors.torch import load_file, save_file
from torch.nn import functional

from pansr_core.navigation.checks.appearance_network import WEIGHTS, AppearanceNetwork
from pansr_core.navigation.checks.causes import Cause
from pansr_core.navigation.checks.evidence import GRID, gather_evidence, reduced
from pansr_core.simulation.camera_variety import in_other_light, murky, recorded, reframed
from pansr_core.simulation.picture_faults import FITTED_FAULTS
from pansr_core.simulation.scenarios import harbour_frame, random_frame
from pansr_core.structures.classes import WATER
from pansr_core.support.pictures import read_picture

Picture = tuple[np.ndarray, np.ndarray]  # RGB, and a uint8 mask of its water
Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # measures; each cell's cause and weight

_CLEAN_SHARE = 0.25
_LEAST_WATER_SHARE = 0.08
_LONGEST_SIDE = 640
_BATCH = 32
_KEPT_SHARE = 0.3  # of the weights that a fit starts from: the blend raises fewer false alarms
_CROP_CELLS = 40  # columns: a crop that moves keeps the network from learning examples by heart
# Beams end at what is not water, whatever it looks like. To call boats and shores clean would
# teach the network to pass the covers that look like them.
_DRY_WEIGHT = 0.01
_WATERLINE_WEIGHT = 0.3
_OBSTACLE_SHARE = 0.5  # of the faults are aimed at an obstacle, if the picture has one
_FAULTS = list(FITTED_FAULTS.values())
# These are the hardest to tell from water.
_OFTENER = {"grainy cover": 4, "mottled cover": 2.5, "drops": 3, "smear": 2.5, "soft smear": 2}
_CHANCES = np.array([_OFTENER.get(name, 1) for name in FITTED_FAULTS])


def real_pictures(folder: Path) -> Iterator[Picture]:
    for path in sorted((folder / "images").iterdir()):
        name = path.stem + ".png"
        if (folder / "masks").is_dir():
            is_water = read_picture(folder / "masks" / name, mode="L") > 0
        else:
            is_water = read_picture(folder / "panoptic_masks" / name)[..., 0] == WATER.id
        if is_water.mean() >= _LEAST_WATER_SHARE:
            scale = min(_LONGEST_SIDE / max(is_water.shape), 1)
            rgb = cv2.resize(read_picture(path), None, fx=scale, fy=scale)
            yield rgb, cv2.resize(is_water.view(np.uint8), rgb.shape[1::-1])


def simulated_pictures(count: int) -> Iterator[Picture]:
    sizes = itertools.cycle([(512, 384), (640, 360), (320, 180), (480, 270), (640, 480)])
    for number, size in zip(range(count), sizes, strict=False):
        frame = random_frame(number, *size) if number % 6 else harbour_frame(number / 4, *size)
        yield frame.rgb, (frame.labels.category_ids() == WATER.id).view(np.uint8)


def make_example(picture: Picture, random: Generator) -> Example:
    rgb, water = reframed(*picture, random)
    rgb = in_other_light(murky(rgb, water, random), random)
    water_shares = _cells(water.astype(np.float32))
    obstacles = _obstacle_cells(water_shares)
    hidden = np.zeros(GRID, np.float32)
    cause = Cause.NONE
    if random.random() < _CLEAN_SHARE:
        rgb = recorded(rgb, random)
    else:
        fault = _FAULTS[random.choice(len(_FAULTS), p=_CHANCES / _CHANCES.sum())]
        # A lens is spoilt before the sensor adds its noise, and a stream afterwards.
        is_after_recording = random.random() < 0.4
        if is_after_recording:
            rgb = recorded(rgb, random)
        if obstacles.any() and random.random() < _OBSTACLE_SHARE:
            cell_xy = random.choice(np.argwhere(obstacles))[::-1] + random.random(2)
            at_xy = tuple(cell_xy * water.shape[::-1] / GRID[::-1])
        else:
            at_xy = _pixel_of_water(water, random)
        rgb, opacity = fault.with_opacity(rgb, random, at_xy)
        if not is_after_recording:
            rgb = recorded(rgb, random)
        hidden = _cells(opacity)
        cause = fault.cause

    is_faulty = hidden > 0.55
    weights = np.where(water_shares > 0, _WATERLINE_WEIGHT, _DRY_WEIGHT)
    weights[(water_shares > 0.3) | (obstacles & is_faulty)] = 1
    weights[is_faulty] = np.maximum(weights[is_faulty], 0.4)
    # Or the few cells of a small fault would count for nothing.
    weights[is_faulty] *= np.clip(np.sqrt(60 / max(is_faulty.sum(), 1)), 0.25, 3)
    weights[(hidden > 0.02) & ~is_faulty] = 0
    causes = np.where(is_faulty, cause, Cause.NONE).astype(np.uint8)
    measures = gather_evidence(reduced(rgb)).measures
    return measures.astype(np.float16), causes, weights.astype(np.float16)


def _obstacle_cells(water_shares: np.ndarray) -> np.ndarray:
    """Those that are not all water, but have water on both sides."""
    is_water = water_shares > 0.9
    from_left = np.logical_or.accumulate(is_water, axis=1)
    from_right = np.logical_or.accumulate(is_water[:, ::-1], axis=1)[:, ::-1]
    return from_left & from_right & (water_shares < 0.7)


def _pixel_of_water(water: np.ndarray, random: Generator) -> tuple[float, float]:
    """Often on its far edge, which is where obstacles are."""
    rows, columns = np.nonzero(water[::4, ::4]) if water[::4, ::4].any() else ([0], [0])
    chosen = int(random.random() ** 2 * len(rows))
    return 4.0 * columns[chosen], 4.0 * rows[chosen]


def _cells(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values[::2, ::2], GRID[::-1], interpolation=cv2.INTER_AREA)


def fit(
    examples: list[Example], steps: int, random: Generator, start: Path | None = None
) -> AppearanceNetwork:
    network = AppearanceNetwork()
    if start:
        network.load_state_dict(load_file(start))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 2.5e-3 if start else 4e-3, total_steps=steps, pct_start=0.1
    )
    losses = []
    for step in range(1, steps + 1):
        batch = [examples[index] for index in random.integers(len(examples), size=_BATCH)]
        parts = [torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True)]
        left = random.integers(GRID[1] - _CROP_CELLS + 1)
        parts = [part[..., left : left + _CROP_CELLS] for part in parts]
        if step % 2:
            parts = [part.flip(-1) for part in parts]
        measures, causes, weights = parts
        with torch.autocast("cpu"):
            logits = network(measures.to(torch.bfloat16, memory_format=torch.channels_last))
        loss = _loss(logits.float().contiguous(), causes.long(), weights.float())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    if start:
        fitted = network.state_dict()
        for name, first in load_file(start).items():
            fitted[name].lerp_(first.float(), _KEPT_SHARE)
    return network


def _loss(logits: torch.Tensor, causes: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Whether a cell is faulty matters more than what the fault is called."""
    naming = functional.cross_entropy(logits, causes, reduction="none")
    odds = logits[:, 1:].logsumexp(1) - logits[:, Cause.NONE]
    finding = functional.binary_cross_entropy_with_logits(
        odds, (causes != Cause.NONE).float(), reduction="none"
    )
    return ((finding + 0.2 * naming) * weights).mean()


def main(
    folders: list[Path],
    out: Path = WEIGHTS,
    start: Annotated[Path | None, typer.Option(help="Weights to go on from.")] = None,
    variants: Annotated[int, typer.Option(help="Examples made from each picture.")] = 10,
    simulated: Annotated[int, typer.Option(help="Pictures from the simulator.")] = 200,
    steps: int = 8000,
    seed: int = 0,
) -> None:
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    pictures = itertools.chain(*map(real_pictures, folders), simulated_pictures(simulated))
    examples = [make_example(picture, random) for picture in pictures for _ in range(variants)]
    print(f"{len(examples)} examples from {len(examples) // variants} pictures", flush=True)
    weights = fit(examples, steps, random, start).state_dict()
    save_file({name: tensor.half().contiguous() for name, tensor in weights.items()}, out)


if __name__ == "__main__":
    typer.run(main)
