"""One page on which to look through a data set's labels."""

from collections import Counter
from pathlib import Path

import cv2
import jinja2
import numpy as np

from pansr_core.data.split import Split
from pansr_core.drawing.overlay import tint
from pansr_core.drawing.style import colour_of
from pansr_core.labelling.progress import tracked
from pansr_core.structures.classes import Category
from pansr_core.structures.labels import LabelledFrame
from pansr_core.support.pictures import write_picture

_WIDEST = 1280
_STRIPE_PX = 4


def write_review(
    folder: Path, splits: dict[str, Split], doubts: dict[str, float], credit: str
) -> None:
    """Writes review.html, and its pictures into review/. `doubts` are by stem."""
    classes = splits["train"].classes
    things = {category.id: category.name for category in classes if category.is_thing}
    cards = []
    counts: Counter[int] = Counter()
    for subset, split in splits.items():
        for number in tracked(range(len(split)), len(split), f"drawing {subset}"):
            entry = split.entries[number]
            frame = split[number]
            write_picture(folder / "review" / f"{entry.name}.jpg", _draw(frame, classes))
            class_ids = [segment.category_id for segment in entry.segments]
            counts.update(class_ids)
            cards.append(
                {
                    "stem": entry.name,
                    "subset": subset,
                    "void_share": float(np.mean(frame.labels.indices == 0)),
                    "things": Counter(things[id] for id in class_ids if id in things),
                }
            )
    cards.sort(key=lambda card: doubts[str(card["stem"])], reverse=True)
    legend = [(c.name, bytes(colour_of(c)).hex(), counts[c.id]) for c in classes if counts[c.id]]
    template = Path(__file__).with_name("review.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        cards=cards, legend=legend, credit=credit, splits=splits
    )
    (folder / "review.html").write_text(page, "utf-8")


def _draw(frame: LabelledFrame, classes: tuple[Category, ...]) -> np.ndarray:
    """Void is striped, and each thing has a white edge."""
    height, width = frame.labels.indices.shape
    zoom = min(1, _WIDEST / width)
    size = (round(zoom * width), max(round(zoom * height), 1))
    rgb = cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA)
    indices = cv2.resize(frame.labels.indices, size, interpolation=cv2.INTER_NEAREST_EXACT)
    labels = frame.labels._replace(indices=indices)
    picture = tint(rgb, labels.category_ids(), classes)
    diagonals = np.add.outer(np.arange(size[1]), np.arange(size[0]))
    is_stripe = diagonals // _STRIPE_PX % 2 == 0
    picture[(indices == 0) & is_stripe] //= 3
    thing_numbers = list(labels.windows_of({c.id for c in classes if c.is_thing}))
    things = np.where(np.isin(indices, thing_numbers), indices, 0)
    picture[cv2.dilate(things, np.ones((3, 3), np.uint8)) != things] = 255
    return picture
