"""Completes water-only masks with a model, giving a training split in the LaRS layout.

    python scripts/label_water_masks.py WATER_SPLIT MODEL OUT_SPLIT

WATER_SPLIT has images/ and masks/ (1 is water). Its water is kept as given. The rest is
model-labelled: sky where MODEL sees sky, a crowd ("not water" and no more) where it sees a thing,
and static obstacle elsewhere.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rich.progress import track

from pansr_core import Predictor
from pansr_core.data.coco_panoptic import write_split
from pansr_core.structures.classes import BOAT, SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import LabelledFrame, Labels, lars_segment
from pansr_core.support.pictures import read_picture

SEGMENTS = (
    lars_segment(WATER.id),
    lars_segment(SKY.id),
    lars_segment(BOAT.id, instance=1)._replace(is_crowd=True),
    lars_segment(STATIC_OBSTACLE.id),
)


def completed_frames(water_split: Path, model: Predictor) -> Iterator[tuple[str, LabelledFrame]]:
    thing_ids = [category.id for category in model.card.classes if category.is_thing]
    for path in track(sorted((water_split / "images").iterdir()), "labelling"):
        rgb = read_picture(path)
        is_water = read_picture(water_split / "masks" / f"{path.stem}.png")[..., 0] == 1
        seen = model(rgb).semantic
        choices = [is_water, seen == SKY.id, np.isin(seen, thing_ids)]
        indices = np.select(choices, [1, 2, 3], default=4).astype(np.uint16)
        yield path.stem, LabelledFrame(rgb, Labels(indices, SEGMENTS))


if __name__ == "__main__":
    water, model_name, out = sys.argv[1:]
    write_split(Path(out), completed_frames(Path(water), Predictor.load(model_name)))
