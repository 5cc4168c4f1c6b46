"""One small scene, written as the labelling tools export it."""

import json

import numpy as np
from PIL import Image

from pansr_core.data.run_lengths import encode_mask

WIDTH = 64
HEIGHT = 48
NAMES = ["boat", "shore", "sky", "water"]
# Left, top, right, bottom, in the order of painting. Nothing is drawn on the last four rows.
REGIONS = [
    ("sky", (0, 0, 64, 12)),
    ("water", (0, 16, 30, 44)),
    ("water", (30, 16, 64, 44)),
    ("shore", (0, 12, 64, 20)),
    ("boat", (6, 18, 22, 28)),
    ("boat", (10, 24, 16, 32)),
]
COLOURS = {"": (0, 0, 0), "sky": (230, 230, 255), "water": (0, 90, 160), "shore": (90, 200, 0)}


def expected_names():
    names = np.full((HEIGHT, WIDTH), "", object)
    for name, (left, top, right, bottom) in REGIONS:
        names[top:bottom, left:right] = name
    return names


def names_in(split, number=0):
    """Each pixel's class, by name."""
    table = np.full(256, "", object)
    for category in split.classes:
        table[category.id] = category.name
    return table[split.labels(number).category_ids()]


def scene_rgb():
    rows = [[COLOURS.get(name, (255, 0, 0)) for name in row] for row in expected_names()]
    return np.array(rows, np.uint8)


def save_pictures(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.fromarray(scene_rgb()).save(folder / name)


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def corners(box, scale=(1, 1)):
    left, top, right, bottom = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) * scale


def polygon(box):
    return {"segmentation": [corners(box).ravel().tolist()], "iscrowd": 0}


def box_mask(box):
    left, top, right, bottom = box
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def run_lengths(box):
    return {"segmentation": encode_mask(box_mask(box)), "iscrowd": 1}


def coco(files, outline=polygon, first_id=1, names=NAMES):
    """The smallest shapes come first, so a reader cannot just paint in the file's order."""
    annotations = [
        {"image_id": image, "category_id": NAMES.index(name) + first_id, **outline(box)}
        for image in range(len(files))
        for name, box in reversed(REGIONS)
    ]
    return {
        "images": [
            {"id": id, "file_name": file, "width": WIDTH, "height": HEIGHT}
            for id, file in enumerate(files)
        ],
        "annotations": [one | {"id": id} for id, one in enumerate(annotations)],
        "categories": [{"id": id, "name": name} for id, name in enumerate(names, first_id)],
    }


def save_yolo_labels(folder, stems, newline="\n"):
    folder.mkdir(parents=True, exist_ok=True)
    lines = [
        " ".join(map(str, [NAMES.index(name), *corners(box, (1 / WIDTH, 1 / HEIGHT)).ravel()]))
        for name, box in REGIONS
    ]
    for stem in stems:
        (folder / f"{stem}.txt").write_bytes(newline.join(lines).encode())


def coco_export(root, change=lambda content: None, **options):
    """As CVAT's, with one picture in each split."""
    for subset in ("train", "val"):
        save_pictures(root / "images" / subset, [f"{subset}.png"])
        content = coco([f"{subset}.png"], **options)
        change(content)
        save_json(root / "annotations" / f"instances_{subset}.json", content)
    return root
