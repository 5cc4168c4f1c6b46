import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pansr_core.structures.classes import BOAT, BUOY, SKY, WATER
from pansr_core.structures.labels import LabelledFrame, Labels, lars_segment
from pansr_core.training.augmentation import random_view
from pansr_core.training.copy_paste import cut_objects, paste_objects
from pansr_core.training.data_config import CopyPaste, Data


def flat_frame():
    """Its colour is 50 times its label, so that the two can be compared after any change."""
    index = np.full((120, 160), 2, np.uint16)
    index[:50] = 1
    index[40:70, 30:80] = 3
    index[90:, 150:] = 4
    segments = (
        lars_segment(SKY.id),
        lars_segment(WATER.id),
        lars_segment(BOAT.id, 1),
        lars_segment(BUOY.id, 2),
    )
    return LabelledFrame(np.uint8(50 * index)[..., None].repeat(3, 2), Labels(index, segments))


@settings(max_examples=30)
@given(st.integers(0, 2**31))
def test_a_view_moves_picture_and_labels_together(seed):
    rgb, (index, _) = random_view(
        flat_frame(), Data(crop=(128, 192), roll_deg=15), np.random.default_rng(seed)
    )
    expected = np.where(index, 50 * index, 128)
    assert (
        rgb.shape == (128, 192, 3)
        and (np.abs(rgb[..., 0] - expected.astype(int)) <= 30).mean() > 0.99
    )


@settings(max_examples=30)
@given(st.integers(0, 2**31))
def test_an_object_is_pasted_on_water_and_labelled(seed):
    pool = cut_objects(flat_frame(), {BOAT.id, BUOY.id}, 256)
    assert [thing.labels.segments[0].category_id for thing in pool] == [BOAT.id]  # not the cut buoy
    rules = CopyPaste(counts=((1, 1),), diagonals=(20, 32))
    rgb, (index, segments) = paste_objects(
        flat_frame(), pool, WATER.id, rules, 0, np.random.default_rng(seed)
    )
    before = flat_frame()
    pasted = index == 5
    assert segments[4].category_id == BOAT.id and np.median(rgb[pasted]) == pytest.approx(
        150, abs=12
    )
    assert (before.labels.indices[pasted] == 2).any() and pasted.sum() < 32**2 / 2
    assert (rgb == before.rgb)[~pasted].all() and (index == before.labels.indices)[~pasted].all()
