"""Data sets as users have them."""

import json
import shutil

import cv2
import numpy as np
import pytest
from small_runs import data_set, frames_of, train_arguments
from torchvision.datasets import Cityscapes

from pansr_core.checkpoints.store import read_card
from pansr_core.data.layouts import find_split
from pansr_core.data.panoptic_png import write_panoptic_png
from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.structures.classes import CITYSCAPES_CLASSES, LARS_CLASSES
from pansr_core.structures.labels import Labels, lars_segment

JSON = "panoptic_annotations.json"


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    return data_set(tmp_path_factory.mktemp("merged"), frames_of(HARBOUR))


def assert_same(split, expected):
    assert split.classes == expected.classes and len(split) == len(expected)
    for number in range(len(split)):
        np.testing.assert_equal(split[number], expected[number])


def renumber(path, ids):
    content = json.loads(path.read_text())
    for category in content["categories"]:
        category["id"] = ids[category["id"]]
    for segment in (s for a in content["annotations"] for s in a["segments_info"]):
        segment["category_id"] = ids[segment["category_id"]]
    return content


def test_lars_archives_side_by_side(merged, tmp_path):
    images, labels = (
        tmp_path / f"lars_v1.0.0_{name}" / "val" for name in ("images", "annotations")
    )
    shutil.copytree(merged / "val", labels)
    images.mkdir(parents=True)
    (labels / "images").rename(images / "images")
    (images / "image_list.txt").write_bytes(b"\xef\xbb\xbff0\r\nf1\r\n\r\n")
    for path in (find_split(tmp_path, "val"), images, labels):
        assert_same(Split(path), Split(merged / "val"))


def test_the_mmdet_file_gives_the_official_classes(merged, tmp_path):
    split = shutil.copytree(merged / "val", tmp_path / "val")
    content = renumber(split / JSON, {c.id: n for n, c in enumerate(LARS_CLASSES, 1)})
    for category in content["categories"]:
        category["name"] = category["name"].title().replace("Row Boat", "Row boats")
    (split / JSON).unlink()
    (split / "mmdet_annotations.json").write_text(json.dumps(content))
    assert_same(Split(split), Split(merged / "val"))


def test_cocos_layout_with_its_own_classes_trains_and_is_scored(merged, pansr, tmp_path):
    ids = {c.id: 100 * n for n, c in enumerate(LARS_CLASSES)}  # from 0, and beyond a byte
    for name in ("train", "val"):
        shutil.copytree(merged / name / "images", tmp_path / f"{name}2017")
        masks = tmp_path / "annotations" / f"panoptic_{name}2017"
        shutil.copytree(merged / name / "panoptic_masks", masks)
        content = renumber(merged / name / JSON, ids)
        content["categories"][1]["name"] = "kayak"
        masks.with_suffix(".json").write_text(json.dumps(content))
    assert pansr(*train_arguments("finetune_lite", tmp_path, tmp_path / "run", "steps=1"))[0] == 0
    card = read_card(tmp_path / "run" / "model.safetensors")
    # 12 is lite's row boat, which this data set lacks.
    assert [c.id for c in card.classes] == [1, 2, 3, 4, 5, 6, 12, 100, 200, 7, 8, 9]
    options = ("--model", tmp_path / "run", "--out", tmp_path / "scores")
    assert pansr("evaluate", masks.with_suffix(".json"), *options)[0] == 0
    summary = json.loads((tmp_path / "scores" / "summary.json").read_text())
    assert summary["mIoU"] == pytest.approx(card.accuracy["mIoU"], abs=0.5) and summary["mIoU"] > 20


def test_pictures_with_one_name_in_two_folders_are_both_kept(merged, tmp_path):
    split = shutil.copytree(merged / "val", tmp_path / "val")
    content = json.loads((split / JSON).read_text())
    for image, day in zip(content["images"], ("monday", "tuesday"), strict=True):
        (split / "images" / day).mkdir()
        (split / "images" / image["file_name"]).rename(split / "images" / day / "1.jpg")
        image["file_name"] = f"{day}/1.jpg"
    (split / JSON).write_text(json.dumps(content))
    assert_same(Split(split), Split(merged / "val"))


def test_every_problem_of_every_split_is_named_before_the_first_step(merged, pansr, tmp_path):
    root = shutil.copytree(merged, tmp_path / "data")
    (root / "train" / "images" / "f0.jpg").unlink()
    content = json.loads((root / "train" / JSON).read_text())
    content["annotations"][1]["segments_info"][0]["category_id"] = 18
    (root / "train" / JSON).write_text(json.dumps(content))
    cv2.imwrite(str(root / "val" / "images" / "f0.jpg"), np.zeros((9, 7), np.uint8))
    (root / "val" / "panoptic_masks" / "f1.png").write_text("not a picture")
    status, printed = pansr(*train_arguments("lite_short", root, tmp_path / "run"))
    assert status == 1 and not (tmp_path / "run").exists()
    for problem in (
        "f0.jpg is missing",
        "f1.png has the unknown class 18",
        "f0.jpg is 7x9, but",
        "f1.png: not a picture",
    ):
        assert problem in printed
    with pytest.raises(PansrError, match="is not a labelled split"):
        Split(tmp_path)


@pytest.fixture
def cityscapes(tmp_path):
    """Road, two cars, a crowd of people, and the own bonnet, which is void."""
    pytest.importorskip("pycocotools")
    ids = np.full((96, 128), 7, np.uint16)
    ids[10:30, 10:50] = 26000
    ids[10:30, 70:110] = 26001
    ids[40:60, :20] = 24
    ids[90:] = 1
    for split in ("train", "val"):
        for kind, ending, pixels in (
            ("leftImg8bit", "", ids % 251),
            ("gtFine", "_instanceIds", ids),
        ):
            path = tmp_path / kind / split / "ulm" / f"ulm_000000_000019_{kind}{ending}.png"
            path.parent.mkdir(parents=True)
            cv2.imwrite(str(path), pixels)
    return tmp_path


def test_cityscapes_has_the_official_classes_and_trains(cityscapes, pansr):
    official = {(c.id, c.name, c.has_instances) for c in Cityscapes.classes if not c.ignore_in_eval}
    assert {(c.id, c.name, c.is_thing) for c in CITYSCAPES_CLASSES} == official
    for path in ("val", "gtFine/val", "leftImg8bit/val"):
        index, segments = Split(cityscapes / path).labels(0)
        assert [s[1:3] for s in segments] == [(7, False), (24, True), (26, False), (26, False)]
        assert index[[0, 50, 20, 20, 95], [0, 0, 20, 80, 0]].tolist() == [1, 2, 3, 4, 0]
    run = cityscapes / "run"
    assert (
        pansr(*train_arguments("lite_short", cityscapes, run, "steps=1", "data.copy_paste=null"))[0]
        == 0
    )
    assert {"PQ", "AP", "mIoU"} <= set(read_card(run / "model.safetensors").accuracy)


def test_mask_ap_and_mean_iou_of_a_case_worked_by_hand(cityscapes, pansr):
    """One car is exact, one has an IoU of 0.725, and a false one outranks both."""
    index = np.ones((96, 128), np.uint16)
    index[10:30, 10:50] = 2
    index[10:30, 70:99] = 3
    index[70:80, :10] = 4
    segments = (lars_segment(7), *(lars_segment(26, n) for n in (1, 2, 3)))
    out = cityscapes / "labels"
    name = "ulm_000000_000019_leftImg8bit"
    write_panoptic_png(out / "panoptic" / f"{name}.png", Labels(index, segments))
    found = [
        {"class_id": 26, "instance": n, "confidence": c} for n, c in ((1, 0.8), (2, 0.7), (3, 0.9))
    ]
    (out / "detections").mkdir()
    (out / "detections" / f"{name}.json").write_text(json.dumps({"obstacles": found}))
    assert pansr("evaluate", cityscapes / "val", "--predictions", out, "--out", out)[0] == 0
    summary = json.loads((out / "summary.json").read_text())
    road = 90 * 128 - 1600 - 400
    ious = [(road - 100) / (road + 220 + 400), 1380 / 1700, 0]
    assert summary["mIoU"] == pytest.approx(100 * sum(ious) / 3)
    # At five of ten IoUs both cars are found, at precision 2/3; at the others one, at 1/2.
    assert summary["AP50"] == pytest.approx(200 / 3)
    assert summary["AP"] == pytest.approx(100 * (2 / 3 + 51 / 101 / 2) / 2)


def test_real_coco_and_cityscapes_files(shared_data):
    path = shared_data / "coco_panoptic" / "panoptic_examples.json"
    coco = Split(path)
    content = json.loads(path.read_text())
    for number, annotation in enumerate(
        sorted(content["annotations"], key=lambda a: a["file_name"])
    ):
        areas = np.bincount(coco[number].labels.indices.ravel())[1:].tolist()
        assert areas == [segment["area"] for segment in annotation["segments_info"]]
    city = Split(shared_data / "cityscapes")
    true_ids = cv2.imread(str(city.entries[0].mask).replace("instanceIds", "labelIds"), 0)
    scored = np.isin(true_ids, [category.id for category in CITYSCAPES_CLASSES])
    np.testing.assert_array_equal(city[0].labels.category_ids(), true_ids * scored)
