"""What the merge reports, beyond the label image that the parity vectors check."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pansr_core.model.architectures import merge
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.structures.classes import BOAT, BUOY, LARS_CLASSES, VOID_CLASS, VOID_SEGMENT, WATER

SIZE = (64, 64)


def merged(*queries, min_confidence=0.0):
    """Each query is (class, confidence, left, top, right, bottom); the first is stuff."""
    logits = torch.full((len(queries), 12), -9.0)
    masks = torch.full((len(queries), 16, 16), -20.0)
    boxes = []
    for number, (category, confidence, left, top, right, bottom) in enumerate(queries):
        logits[number, LARS_CLASSES.index(category) + 1] = torch.tensor(confidence).logit()
        masks[number, top // 4 : bottom // 4, left // 4 : right // 4] = 20
        boxes.append([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top])
    fields = (logits, torch.tensor(boxes) / 64, torch.eye(len(queries)), masks)
    prediction = Prediction(*(field[None] for field in fields), torch.tensor(0.0))
    return merge(
        prediction,
        MergeRules(LARS_CLASSES, PanSRConfig(stuff_queries=1), min_confidence),
        SIZE,
        SIZE,
    )


def test_confidence_is_the_sigmoid_and_can_be_required():
    queries = (WATER, 0.9, 0, 32, 64, 64), (BOAT, 0.3, 16, 8, 48, 24)
    (boat,) = merged(*queries).obstacles
    assert boat.confidence == pytest.approx(0.3) and boat.box_xyxy == (16, 8, 48, 24)
    assert (boat.segment_id, boat.waterline_xy) == (1000, (32, 23))
    assert not merged(*queries, min_confidence=0.31).obstacles


def test_a_mostly_hidden_obstacle_is_reported_and_its_pixels_are_void_not_water():
    result = merged(
        (WATER, 0.9, 0, 0, 64, 64), (BUOY, 0.6, 16, 16, 32, 24), (BOAT, 0.9, 24, 12, 44, 32)
    )
    buoy, boat = result.obstacles
    assert (buoy.segment_id, buoy.area_px, buoy.waterline_xy, boat.segment_id) == (
        0,
        0,
        (24, 23),
        1000,
    )
    assert (result.panoptic[20, 20], result.semantic[20, 20]) == (VOID_SEGMENT, VOID_CLASS)
    assert result.semantic[50, 50] == WATER.id


def test_a_second_box_on_the_same_boat_is_not_a_hidden_obstacle():
    result = merged(
        (WATER, 0.9, 0, 0, 64, 64), (BOAT, 0.6, 24, 12, 40, 28), (BOAT, 0.9, 24, 12, 44, 32)
    )
    assert [obstacle.segment_id for obstacle in result.obstacles] == [1000]


def test_without_a_confident_query_everything_is_void():
    result = merged((WATER, 0.01, 0, 0, 64, 64))
    assert (result.panoptic == VOID_SEGMENT).all() and not result.obstacles


@settings(max_examples=40)
@given(st.integers(0, 2**31), st.integers(1, 150), st.integers(1, 150))
def test_labels_and_obstacles_agree(seed, height, width):
    torch.manual_seed(seed)
    boxes = torch.rand(1, 20, 4) * torch.tensor([1, 1, 0.3, 0.3])
    fields = (
        3 * torch.randn(1, 20, 12) - 4,
        boxes,
        torch.randn(1, 20, 4),
        5 * torch.randn(1, 4, 16, 16),
    )
    result = merge(
        Prediction(*fields, boxes.sum()),
        MergeRules(LARS_CLASSES, PanSRConfig(stuff_queries=3)),
        (50, 60),
        (height, width),
    )
    expected = np.where(result.panoptic == VOID_SEGMENT, VOID_CLASS, result.panoptic)
    for obstacle in result.obstacles:
        mask = result.panoptic == obstacle.segment_id
        (column, row) = obstacle.waterline_xy
        assert mask.sum() == obstacle.area_px and 0 <= column < width and 0 <= row < height
        assert not obstacle.segment_id or (mask[row, column] and not mask[row + 1 :].any())
        expected[mask] = obstacle.category.id
    np.testing.assert_array_equal(result.semantic, expected)
