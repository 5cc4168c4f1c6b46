"""Choosing frames, doubt, boxes and polygons."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tool_exports import HEIGHT, WIDTH, coco, save_json

from pansr_core.data.entry import Shape, View
from pansr_core.data.shapes import paint_shapes
from pansr_core.errors import PansrError
from pansr_core.labelling.boxes import Box, Boxes
from pansr_core.labelling.inputs import InputFrame
from pansr_core.labelling.model_labels import agreed_labels, box_window
from pansr_core.labelling.outlines import Outliner, with_outlines
from pansr_core.labelling.polygons import mask_polygons
from pansr_core.labelling.selection import choose_candidates, choose_frames, file_stems
from pansr_core.structures.classes import BOAT, BUOY, LARS_CLASSES, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import Labels, lars_segment
from pansr_core.structures.segmentation import Obstacle, Segmentation

pytest.importorskip("pycocotools")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def panning(lengths, seed=0):
    """Videos that follow on from each other, as the parts of a split recording do."""
    coarse = np.random.default_rng(seed).integers(256, size=(4, sum(lengths) // 8 + 4, 3))
    panorama = cv2.resize(coarse.astype(np.uint8), None, fx=8, fy=4)
    sources = [Path(f"{part}.mp4") for part, length in enumerate(lengths) for _ in range(length)]
    return [
        InputFrame("same name", source, False, panorama[:, number : number + 24])
        for number, source in enumerate(sources)
    ]


@settings(max_examples=15)
@given(st.lists(st.integers(20, 400), min_size=1, max_size=3), st.integers(2, 10))
def test_neighbouring_frames_never_straddle_the_splits(lengths, count):
    candidates = choose_candidates(enumerate(panning(lengths)), count)
    chosen = choose_frames(candidates, [0.0] * len(candidates), count)
    train = np.array([one.number for one in chosen if one.subset == "train"])
    val = np.array([one.number for one in chosen if one.subset == "val"])
    assert len(set(file_stems(chosen))) == count and len(candidates) <= 60
    assert np.abs(train[:, None] - val).min() > min(lengths) / 10


def test_twins_and_blank_frames_are_dropped_and_the_doubtful_come_first():
    frames = panning([200])[::10]
    brighter = [
        frame._replace(rgb=cv2.add(frame.rgb, np.full_like(frame.rgb, 4))) for frame in frames
    ]
    blank = frames[0]._replace(rgb=np.zeros_like(frames[0].rgb))
    candidates = choose_candidates(enumerate([blank, *frames, *brighter]), 4)
    assert len({one.number % 20 for one in candidates}) == len(candidates) > 12
    assert candidates[0].number > 0
    doubts = [0.5 if place in (2, 5, 7) else 0.01 for place in range(len(candidates))]
    assert choose_frames(candidates, doubts, 4)[:3] == [candidates[place] for place in (2, 5, 7)]


def view(shore_rows, *obstacles):
    panoptic = np.full((20, 40), WATER.id, np.uint16)
    panoptic[:shore_rows] = STATIC_OBSTACLE.id
    found = []
    for segment_id, (left, confidence) in enumerate(obstacles, 1000):
        panoptic[10:12, left : left + 2] = segment_id
        found.append(Obstacle(segment_id, BUOY, confidence, (left, 10, left + 4, 14), 4, (0, 0)))
    return Segmentation(panoptic, tuple(found), LARS_CLASSES)


def test_doubt_is_void_and_never_water():
    """A sure buoy, a faint one, one that a view misses, and one that only another view sees."""
    views = [
        view(4, (0, 0.9), (10, 0.3), (20, 0.9)),
        view(6, (0, 0.8), (10, 0.3), (30, 0.25)),
    ]
    labels, doubt = agreed_labels(views, 0.5)
    class_ids = labels.category_ids()
    assert class_ids[10, ::10].tolist() == [BUOY.id, 0, 0, 0]
    assert class_ids[13, 3::10].tolist() == [WATER.id, 0, WATER.id, 0]
    assert class_ids[3:7, 5].tolist() == [STATIC_OBSTACLE.id, 0, 0, WATER.id]
    assert doubt > agreed_labels([view(4), view(4)], 0.5).doubt == 0


def test_boxes_replace_the_models_things_and_one_without_an_outline_is_void():
    indices = np.ones((20, 40), np.uint16)
    indices[4:8, 4:12] = 2
    indices[15:18, 30:34] = 3
    labels = Labels(indices, (lars_segment(3), lars_segment(11, 1), lars_segment(11, 2)))
    boxes = [Box(BUOY.id, (4, 4, 10, 10)), Box(BUOY.id, (20, 4, 24, 8))]
    result = with_outlines(labels, boxes, [np.eye(6, dtype=bool), None], LARS_CLASSES)
    found = result.category_ids()[[4, 9, 5, 5, 16, 0], [4, 4, 11, 21, 31, 0]]
    assert found.tolist() == [BUOY.id, 0, 0, 0, BOAT.id, WATER.id]


def test_coco_and_yolo_boxes_are_the_same_and_a_mismatch_is_named(tmp_path):
    content = coco(["a.jpg"])
    content["annotations"] = [{"image_id": 0, "category_id": 1, "bbox": [16, 12, 32, 12]}]
    save_json(tmp_path / "boxes.json", content)
    root = tmp_path / "yolo"
    for subset, line in (("train", "0 0.5 0.375 0.5 0.25 0.9"), ("val", "0 0.1 0.1 0.1 0.1")):
        (root / "labels" / subset).mkdir(parents=True)
        (root / "labels" / subset / "a.txt").write_text(line)
    with pytest.raises(PansrError, match="names beside them"):
        Boxes(root / "labels" / "train", LARS_CLASSES)
    (root / "data.yaml").write_text("names: [ship]")
    picture = root / "images" / "train" / "a.jpg"
    for path in (tmp_path / "boxes.json", root, root / "data.yaml", root / "labels" / "train"):
        assert Boxes(path, LARS_CLASSES).of(picture, (WIDTH, HEIGHT)) == [(11, (16, 12, 48, 24))]
    with pytest.raises(PansrError, match=r"is 32x24, but .* labels it as 64x48"):
        Boxes(tmp_path / "boxes.json", LARS_CLASSES).of(picture, (32, 24))


@settings(max_examples=25)
@given(st.integers(0, 999), st.booleans())
def test_polygons_keep_holes_and_pieces(seed, is_one_object):
    mask = (np.random.default_rng(seed).random((8, 8)) < 0.7).repeat(6, 0).repeat(6, 1)
    polygons = mask_polygons(mask, is_one_object)
    shapes = tuple(Shape(WATER.id, (polygon,)) for polygon in polygons)
    painted = paint_shapes(shapes, View(False, (48, 48), (48, 48)), LARS_CLASSES).indices > 0
    is_inside = cv2.blur(mask.astype(np.float32), (3, 3)) % 1 == 0
    assert (painted == mask)[is_inside].all() and np.mean(painted == mask) > 0.95
    assert len(polygons) == 1 or not is_one_object


@pytest.mark.skipif("PANSR_TEST_SAM" not in os.environ, reason="PANSR_TEST_SAM=1 downloads SAM 2")
def test_sam_outlines_the_harbours_things(harbour):
    windows = harbour.labels.windows_of({BOAT.id, BUOY.id})
    boxes = [Box(BOAT.id, (x.start, y.start, x.stop, y.stop)) for y, x in windows.values()]
    masks = Outliner("facebook/sam2.1-hiera-tiny", torch.device("cpu"))(harbour.rgb, boxes)
    for number, box, mask in zip(windows, boxes, masks, strict=True):
        true = harbour.labels.indices[box_window(box.xyxy)] == number
        assert (mask & true).sum() > 0.6 * (mask | true).sum()
