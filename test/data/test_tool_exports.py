"""What CVAT, Label Studio, Roboflow and Ultralytics export gives the labels that were drawn."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tool_exports import (
    HEIGHT,
    NAMES,
    REGIONS,
    WIDTH,
    box_mask,
    coco,
    coco_export,
    corners,
    expected_names,
    names_in,
    polygon,
    run_lengths,
    save_json,
    save_pictures,
    save_yolo_labels,
    scene_rgb,
)

from pansr_core.data.coco_panoptic import write_split
from pansr_core.data.run_lengths import checked_run_lengths, decode_brush, encode_mask
from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.structures.classes import WATER
from pansr_core.structures.labels import LabelledFrame
from pansr_core.training.data_sets import open_splits

masks = pytest.importorskip("pycocotools.mask")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
FILES = ["f9.png", "f10.png", "f11.png"]  # the last is to be the val split
STEMS = ["f9", "f10", "f11"]
SUBSETS = (slice(2), slice(2, 3))


def compressed(box):
    code = masks.encode(np.asfortranarray(box_mask(box), np.uint8))
    return {"segmentation": code | {"counts": code["counts"].decode()}, "iscrowd": 0}


def cvat_project(root):
    """It marks every mask as a crowd."""

    def outline(box):
        draw = run_lengths if box[0] else polygon
        return draw(box) | {"attributes": {"occluded": False}}

    for subset, part in zip(("Train", "Validation"), SUBSETS, strict=True):
        save_pictures(root / "images" / subset, FILES[part])
        save_json(root / "annotations" / f"instances_{subset}.json", coco(FILES[part], outline))


def cvat_task(root):
    save_pictures(root / "images" / "default", [*FILES, "empty.png"])
    content = coco(FILES, compressed)
    content["images"].append({"id": 7, "file_name": "empty.png"})
    save_json(root / "annotations" / "instances_default.json", content)


def cvat_yolo(root):
    for subset, part in zip(("Train", "Validation"), SUBSETS, strict=True):
        save_pictures(root / "images" / subset, FILES[part])
        save_yolo_labels(root / "labels" / subset, STEMS[part])
        lines = [f"data/images/{subset}/{file}\n" for file in FILES[part]]
        (root / f"{subset}.txt").write_text("".join(lines))
    content = {"path": ".", "Train": "Train.txt", "Validation": "Validation.txt"}
    (root / "data.yaml").write_text(yaml.dump(content | {"names": dict(enumerate(NAMES))}))


def roboflow_coco(root):
    for subset, part in zip(("train", "valid"), SUBSETS, strict=True):
        save_pictures(root / subset, FILES[part])
        content = coco(FILES[part])
        content["categories"].insert(0, {"id": 0, "name": "my-pond", "supercategory": "none"})
        save_json(root / subset / "_annotations.coco.json", content)


def roboflow_yolo(root):
    for subset, part in zip(("train", "valid"), SUBSETS, strict=True):
        save_pictures(root / subset / "images", FILES[part])
        save_yolo_labels(root / subset / "labels", STEMS[part], "\r\n")
    content = {"train": "../train/images", "val": "../valid/images", "test": "../test/images"}
    (root / "data.yaml").write_text(yaml.dump(content | {"nc": 4, "names": NAMES, "roboflow": {}}))


def ultralytics(root):
    for subset, part in zip(("train", "val"), SUBSETS, strict=True):
        save_pictures(root / "images" / subset, FILES[part])
        save_yolo_labels(root / "labels" / subset, STEMS[part])
    content = {"path": "C:\\data\\pond", "train": "images/train", "val": ["images/val"]}
    (root / "pond.yaml").write_text(yaml.dump(content | {"test": None, "names": NAMES}))


def label_studio_coco(root):
    files = [f"{8 * digit}-{file}" for digit, file in zip("a51", FILES, strict=True)]
    save_pictures(root / "images", files)
    listed = [f"..\\..\\label-studio\\media\\upload\\1\\{file}" for file in files]
    save_json(root / "result.json", coco(listed, first_id=0))


def label_studio_yolo(root):
    save_pictures(root / "images", FILES)
    save_yolo_labels(root / "labels", STEMS)
    (root / "classes.txt").write_text("\ufeff" + "\n".join(NAMES) + "\n")
    save_json(root / "notes.json", {"categories": []})


def label_studio_tasks(root):
    save_pictures(root / "my pictures", FILES)
    percent = (100 / WIDTH, 100 / HEIGHT)
    result = [
        {"value": {"points": corners(box, percent).tolist(), "polygonlabels": [name]}}
        for name, box in REGIONS
    ]
    annotations = [
        {"result": result, "updated_at": "2026-02"},
        {"result": result[:1], "updated_at": "2026-01"},
        {"result": [], "updated_at": "2026-03", "was_cancelled": True},
    ]
    addresses = [f"/data/local-files/?d=my%20pictures/{file}" for file in FILES]
    tasks = [{"data": {"image": address}, "annotations": annotations} for address in addresses]
    save_json(root / "project-1-at-2026.json", tasks)


@pytest.mark.parametrize(
    "write",
    [
        cvat_project, cvat_task, cvat_yolo, roboflow_coco, roboflow_yolo, ultralytics,
        label_studio_coco, label_studio_yolo, label_studio_tasks,
    ],
)  # fmt: skip
def test_an_export_gives_what_was_drawn_and_void_elsewhere(write, tmp_path):
    write(tmp_path)
    train, val = open_splits([tmp_path])
    assert len(train) == 2 and len(val) == 1 and val.entries[0].name.endswith("f11")
    for split in (train, val):
        np.testing.assert_array_equal(names_in(split), expected_names())
        np.testing.assert_array_equal(split[0].rgb, scene_rgb())
        classes = [(c.name, c.id, c.is_thing) for c in split.classes]
        assert classes == [("boat", 11, 1), ("shore", 1, 0), ("water", 3, 0), ("sky", 5, 0)]
        segments = split.labels(0).segments
        assert sorted(s.category_id for s in segments if not s.is_crowd) == [1, 3, 5, 11, 11]


def test_a_box_is_void_a_crowd_stays_one_and_a_lake_in_the_shore_is_water(tmp_path):
    def change(content):
        content["annotations"] += [
            {"image_id": 0, "category_id": 1, "segmentation": [], "bbox": [40, 30, 5, 5]},
            {"image_id": 0, "category_id": 1, **run_lengths((50, 30, 55, 35))},
            {"image_id": 0, "category_id": 4, **polygon((50, 13, 55, 15))},
        ]

    split = Split(coco_export(tmp_path, change) / "val")
    assert names_in(split)[[32, 32, 14], [42, 52, 52]].tolist() == ["", "boat", "water"]
    assert sum(segment.is_crowd for segment in split.labels(0).segments) == 1


@pytest.mark.parametrize(
    "part, values, message",
    [
        ("annotations", {"category_id": 9}, "annotation 0 of val.png: it has the unknown class 9"),
        ("annotations", {"image_id": 5}, "is for picture 5, not listed"),
        ("annotations", {"segmentation": [[1, 2, 3, 4, 5]]}, "odd number"),
        ("annotations", polygon((0, 0, 1e12, 9)), "lies outside val.png"),
        ("annotations", polygon((0, 0, float("nan"), 9)), "lies outside val.png"),
        ("annotations", {"segmentation": {"size": [48, 64], "counts": "52"}}, "does not add up"),
        ("annotations", {"segmentation": {"size": [4, 6], "counts": [24]}}, "labels it as 6x4"),
        ("images", {"width": 128, "height": 96}, "val.png is 64x48, but"),
        ("images", {"file_name": "lost.png"}, "lost.png is missing"),
        ("categories", {"id": 2}, "two classes have the id 2"),
    ],
)
def test_a_faulty_coco_file_is_named(part, values, message, tmp_path):
    coco_export(tmp_path, lambda content: content[part][0].update(values))
    with pytest.raises(PansrError, match=message):
        Split(tmp_path / "val")


@pytest.mark.parametrize(
    "line, message",
    [
        ("4 0 0 1 0 1 1", "f11.txt, line 1: class 4 is not among the 4"),
        ("0 10 10 50 10 50 40", "fractions of the picture"),
        ("0 0,1 0,1 0,5 0,1 0,5 0,4", "f11.txt, line 1"),
        ("0 0.5 0.5 0.2 0.2", "boxes but no outlines.*--boxes"),
        ("", "no picture has a label"),
    ],
)
def test_a_faulty_yolo_file_is_named(line, message, tmp_path):
    ultralytics(tmp_path)
    (tmp_path / "labels" / "val" / "f11.txt").write_text(line)
    with pytest.raises(PansrError, match=message):
        Split(tmp_path / "val")


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40))
def test_run_lengths_are_pycocotools(seed, height, width):
    random = np.random.default_rng(seed)
    mask = random.random((height, width)) < random.random() ** 3
    code = masks.frPyObjects(checked_run_lengths(encode_mask(mask)), height, width)
    np.testing.assert_array_equal(masks.decode(code), mask)
    assert checked_run_lengths(code | {"counts": code["counts"].decode()})


def test_a_brush_stroke_as_label_studio_codes_it():
    code = [0, 0, 0, 24, 57, 27, 252, 96, 19, 255, 206, 1, 31, 248]
    assert decode_brush(code, 2, 3).tolist() == [[False, True, True], [False, False, True]]


STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    6: Image.Transpose.ROTATE_90,
    8: Image.Transpose.ROTATE_270,
}


def save_tagged(path, orientation, is_turned):
    picture = Image.fromarray(scene_rgb())
    exif = Image.Exif()
    exif[0x0112] = orientation
    (picture.transpose(STORED_AS[orientation]) if is_turned else picture).save(path, exif=exif)


@pytest.mark.parametrize(
    "orientation, is_labelled_upright", [(2, True), (3, True), (6, True), (3, False), (8, False)]
)
def test_a_photograph_is_turned_as_it_was_labelled(orientation, is_labelled_upright, tmp_path):
    instances = coco_export(tmp_path / "coco") / "val"
    write_split(tmp_path / "lars", [("f", LabelledFrame(*Split(instances)[0]))])
    ultralytics(tmp_path / "yolo")
    for path in (instances, tmp_path / "lars", tmp_path / "yolo" / "val"):
        save_tagged(Split(path).entries[0].picture, orientation, is_labelled_upright)
        rgb, labels = Split(path)[0]
        assert np.abs(rgb.astype(int) - scene_rgb()).mean() < 12
        np.testing.assert_array_equal(
            labels.category_ids() == WATER.id, expected_names() == "water"
        )


@pytest.mark.parametrize("scale", [(1, 1), (HEIGHT / WIDTH, WIDTH / HEIGHT)])
def test_polygons_of_a_turned_photograph_whose_stored_size_is_listed(scale, tmp_path):
    coco_export(
        tmp_path,
        lambda content: content["images"][0].update(width=HEIGHT, height=WIDTH),
        outline=lambda box: {"segmentation": [corners(box, scale).ravel().tolist()]},
    )
    save_tagged(tmp_path / "images" / "val" / "val.png", 6, is_turned=True)
    np.testing.assert_array_equal(names_in(Split(tmp_path / "val")), expected_names())
