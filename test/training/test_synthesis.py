"""What is drawn into training pictures keeps their labels true."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pansr_core.structures.classes import BOAT, BUOY, SKY, STATIC_OBSTACLE, WATER
from pansr_core.structures.labels import LabelledFrame, Labels, lars_segment
from pansr_core.training.copy_paste import paste_objects
from pansr_core.training.data_config import CopyPaste, Weather
from pansr_core.training.synthesis.buoys import draw_buoy
from pansr_core.training.synthesis.occluders import add_occluder
from pansr_core.training.synthesis.weather import EFFECTS, other_water

SEEDS = st.integers(0, 2**31)


def open_water():
    indices = np.full((96, 128), 2, np.uint16)
    indices[:30] = 1
    indices[30:36] = 3
    segments = tuple(lars_segment(category.id) for category in (SKY, WATER, STATIC_OBSTACLE))
    colours = np.uint8([(0, 0, 0), (200, 210, 230), (40, 80, 120), (90, 120, 50)])
    return LabelledFrame(colours[indices], Labels(indices, segments))


@settings(max_examples=40)
@given(SEEDS)
def test_an_occluder_joins_the_static_obstacle_and_is_drawn_where_it_is_labelled(seed):
    before = open_water()
    dry = [np.full((20, 20, 3), (250, 0, 250), np.uint8)]
    rgb, labels = add_occluder(
        before, WATER.id, STATIC_OBSTACLE.id, dry, np.random.default_rng(seed)
    )
    is_covered = labels.indices != before.labels.indices
    assert labels.segments == before.labels.segments
    assert is_covered.any() and (labels.indices[is_covered] == 3).all()
    assert (rgb != before.rgb).any(2)[is_covered].mean() > 0.95


def test_without_a_class_for_it_an_occluder_is_a_crowd():
    _, labels = add_occluder(open_water(), WATER.id, None, [], np.random.default_rng(0))
    assert labels.segments[3].is_crowd and (labels.indices == 4).any()


@settings(max_examples=30)
@given(SEEDS)
def test_a_reflection_lies_below_its_object_and_stays_water(seed):
    def pasted(reflection_share):
        config = CopyPaste(counts=((1, 1),), diagonals=(20, 32), reflection_share=reflection_share)
        pool = [draw_buoy(BUOY.id, np.random.default_rng(seed))]
        return paste_objects(open_water(), pool, WATER.id, config, 0, np.random.default_rng(seed))

    plain = pasted(0)
    mirrored = pasted(1)
    indices = plain.labels.indices
    np.testing.assert_array_equal(mirrored.labels.indices, indices)
    rows, columns = np.nonzero((mirrored.rgb != plain.rgb).any(2))
    object_rows, _ = np.nonzero(indices == 4)
    assert (indices[rows, columns] == 2).all()
    if 0 < object_rows.max(initial=0) < 85:
        assert rows.min() > object_rows.mean()


@pytest.mark.parametrize("boats", [0, 1])
def test_buoys_are_drawn_where_the_data_has_none(boats):
    pool = [draw_buoy(BOAT.id, np.random.default_rng(0))] * boats
    config = CopyPaste(counts=((3, 3),), diagonals=(10, 20), buoy_share=1)
    random = np.random.default_rng(0)
    _, labels = paste_objects(open_water(), pool, WATER.id, config, 0, random, BUOY.id)
    assert [segment.category_id for segment in labels.segments[3:]] == [BUOY.id] * 3


@settings(max_examples=20)
@given(SEEDS)
def test_each_buoy_of_a_line_is_its_own_object_on_water(seed):
    config = CopyPaste(counts=((4, 4),), diagonals=(10, 12), buoy_share=1, line_share=1)
    random = np.random.default_rng(seed)
    _, labels = paste_objects(open_water(), [], WATER.id, config, 0, random, BUOY.id)
    windows = labels.windows_of({BUOY.id})
    assert len(windows) > 4
    assert all(rows.stop > 30 for rows, _ in windows.values())


def test_drawn_buoys_come_in_the_usual_colours():
    random = np.random.default_rng(0)
    buoys = [draw_buoy(BUOY.id, random) for _ in range(80)]
    red, green, blue = np.array([np.median(rgb[mask > 0], 0) for rgb, (mask, _) in buoys]).T
    assert (red > 2 * green).any() and (green > 2 * red).any() and (blue > 2 * red).any()
    assert (np.minimum(red, green) > 2 * blue).any()  # yellow
    assert (red + green + blue < 120).any() and (red + green + blue > 550).any()


def test_every_weather_key_has_its_effect():
    assert set(Weather.model_fields) == set(EFFECTS)


@pytest.mark.parametrize("effect", [*EFFECTS.values(), other_water])
@pytest.mark.parametrize("water_from_row", [0, 36, 64])
@settings(max_examples=8)
@given(SEEDS)
def test_weather_suits_the_smallest_crop_with_any_amount_of_water(effect, water_from_row, seed):
    rgb = open_water().rgb[:64, :64].copy()
    is_water = np.zeros((64, 64), bool)
    is_water[water_from_row:] = True
    result = effect(rgb, is_water, np.random.default_rng(seed))
    assert result.shape == rgb.shape and result.dtype == np.uint8
    np.testing.assert_array_equal(rgb, open_water().rgb[:64, :64])  # frames may be cached
    if effect is other_water:
        np.testing.assert_array_equal(result[~is_water], rgb[~is_water])
