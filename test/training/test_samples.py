"""From a data set to losses: the weights of sources, partial labels and the water loss."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pansr_core.checkpoints.locate import LITE
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.data.coco_panoptic import write_split
from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.structures.classes import BOAT, BUOY, LARS_CLASSES, SKY, WATER, Category
from pansr_core.structures.labels import LabelledFrame, Labels, Segment
from pansr_core.training.pansr.matching import Matches, Predictions
from pansr_core.training.pansr.objective import PanSRObjective
from pansr_core.training.pansr.spare_queries import spare_mask_loss
from pansr_core.training.pansr.water_loss import WaterTargets, water_costs, water_loss
from pansr_core.training.recipe_files import load_recipe
from pansr_core.training.samples import Samples
from pansr_core.training.sources import epoch_order, picture_weights
from pansr_core.training.targets import IGNORED

WATER_LOGIT = 1 + LARS_CLASSES.index(WATER)
SKY_LOGIT = 1 + LARS_CLASSES.index(SKY)


def split_of(folder, names=("a",), classes=LARS_CLASSES, ids=(WATER.id, BOAT.id), void_rows=0):
    """Water with one boat on it."""
    indices = np.ones((64, 64), np.uint16)
    indices[:void_rows] = 0
    indices[40:52, 20:44] = 2
    segments = (Segment(1, ids[0]), Segment(2, ids[1]))
    frame = LabelledFrame(np.uint8(80 * indices)[..., None].repeat(3, 2), Labels(indices, segments))
    write_split(folder / "train", [(name, frame) for name in names], classes)
    return Split(folder / "train")


def test_sources_are_named_by_prefix_or_by_folder(tmp_path):
    splits = [split_of(tmp_path / "pond", ("day_1", "night_1")), split_of(tmp_path / "sea")]
    weights = picture_weights(splits, {"pond/": 2, "night_": 3, "sea/a": 0})
    assert weights.tolist() == [2, 6, 0]
    with pytest.raises(PansrError, match="names 'lake'"):
        picture_weights(splits, {"lake": 2})
    with pytest.raises(PansrError, match="no picture to train on"):
        picture_weights(splits, {"pond/": 0, "sea/": 0})


@given(st.lists(st.sampled_from([0, 0.3, 1, 2.5]), min_size=1).filter(any), st.integers(0, 99))
def test_each_picture_is_drawn_as_often_as_its_weight_says(weights, epoch):
    weights = np.array(weights, float)
    counts = np.bincount(epoch_order(weights, 0, epoch), minlength=len(weights))
    assert np.abs(counts - weights / weights.mean()).max() < 1 + 1e-9
    assert not counts[weights == 0].any()


def test_equal_weights_keep_the_order_that_stored_runs_began_with():
    expected = np.random.default_rng([3, 1, 2]).permutation(50)
    np.testing.assert_array_equal(epoch_order(np.ones(50), 3, 2), expected)


@pytest.mark.parametrize(("void_rows", "is_sky_taught_absent"), [(0, True), (30, False)])
def test_a_class_is_absent_only_from_a_picture_that_is_wholly_labelled(
    tmp_path, void_rows, is_sky_taught_absent
):
    # The small scale pads the view with void, which must not count.
    settings = ["data.crop=[128,128]", "data.scale=[0.6,0.6]", "data.copy_paste=null"]
    recipe = load_recipe(Path("lite_short"), settings)
    batch = Samples([split_of(tmp_path, void_rows=void_rows)], recipe).batch(range(1))
    network = load_checkpoint(LITE).network.eval()
    losses = PanSRObjective(network, recipe.losses, False)(batch, batch.counts, lambda _: None)
    (gradient,) = torch.autograd.grad(losses["stuff_class"], network.class_head.bias)
    assert gradient[WATER_LOGIT] != 0
    if is_sky_taught_absent:
        assert gradient[SKY_LOGIT] > 0
    else:  # what is left comes from the query that is known to be water
        assert batch.wanted.unknown_classes[0, SKY_LOGIT]
        complete = batch._replace(wanted=batch.wanted._replace(unknown_classes=None))
        taught = PanSRObjective(network, recipe.losses, False)(complete, batch.counts, lambda _: 0)
        assert losses["stuff_class"] < taught["stuff_class"]


def test_pictures_with_only_their_things_labelled_teach_nothing_about_water(tmp_path):
    recipe = load_recipe(Path("finetune_lite"), ["data.crop=[64,64]", "data.occluder_share=1"])
    batch = Samples([split_of(tmp_path, void_rows=64)], recipe).batch(range(4))
    assert batch.wanted.unknown_classes[:, 1:].all() and not batch.wanted.stuff.logits.any()
    assert not batch.wanted.water.costs.any()


def test_water_costs():
    indices = np.ones((64, 64), np.uint16)
    indices[:16] = 0
    indices[16:32, :32] = 2
    indices[40:42, 40:42] = 3
    segments = (Segment(1, WATER.id), Segment(2, BOAT.id, is_crowd=True), Segment(3, BOAT.id))
    costs = water_costs(Labels(indices, segments), WATER.id, false_water_cost=3)
    assert costs[:, 0, 0].tolist() == [0, 0]  # void
    assert costs[:, 5, 0].tolist() == [0, 3]  # a crowd
    assert costs[:, 15, 0].tolist() == [1, 0]
    assert costs[1, 10, 10] > 3  # though the small boat fills a quarter of its cell


def test_an_obstacle_called_water_costs_more_than_the_reverse():
    def loss(true_id, mask_logit):
        labels = Labels(np.ones((64, 64), np.uint16), (Segment(1, true_id),))
        costs = torch.from_numpy(water_costs(labels, WATER.id, false_water_cost=3))[None]
        class_logits = torch.zeros(1, 1, 2, 12)
        class_logits[..., 1, WATER_LOGIT] = 1
        embeddings = torch.tensor([0.0, mask_logit]).view(1, 1, 2, 1)
        stuff = Predictions(class_logits, embeddings, torch.ones(1, 2, dtype=torch.bool))
        return float(water_loss(stuff, torch.ones(1, 1, 16, 16), WaterTargets(WATER_LOGIT, costs)))

    assert loss(BOAT.id, 10) == pytest.approx(30, abs=0.01)
    assert loss(WATER.id, -10) == pytest.approx(10, abs=0.01)
    assert loss(WATER.id, 10) < 0.01


@pytest.mark.parametrize(("label", "expected"), [(1, 10), (IGNORED, 0)])
def test_only_an_unmatched_stuff_mask_is_emptied_and_not_on_void(label, expected):
    embeddings = torch.tensor([30.0, 10.0, -20.0]).view(1, 1, 3, 1)
    stuff = Predictions(torch.zeros(1, 1, 3, 12), embeddings, torch.ones(1, 3, dtype=torch.bool))
    first_is_matched = Matches._make(np.zeros((4, 1), int))
    index = torch.full((1, 64, 64), label)
    points = torch.full((1, 5, 2), 0.5)
    loss = spare_mask_loss(stuff, first_is_matched, torch.ones(1, 1, 16, 16), index, points)
    assert float(loss) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("other", "are_drawn"), [("duck", True), ("red buoy", False)])
def test_no_plain_buoys_are_drawn_into_a_set_that_tells_buoys_apart(tmp_path, other, are_drawn):
    classes = (WATER, BUOY, Category(id=40, name=other, is_thing=True))
    split = split_of(tmp_path, classes=classes, ids=(WATER.id, 40))
    samples = Samples([split], load_recipe(Path("finetune_lite"), ["data.crop=[64,64]"]))
    labels = [samples.sample(number).labels.category_ids() for number in range(12)]
    assert (BUOY.id in np.array(labels)) == are_drawn


def test_finetune_lite_suits_a_set_with_classes_of_its_own(tmp_path):
    classes = (
        Category(id=1, name="Water", is_thing=False),
        Category(id=2, name="duck", is_thing=True),
    )
    recipe = load_recipe(Path("finetune_lite"), ["data.crop=[64,64]", "data.occluder_share=0.5"])
    samples = Samples([split_of(tmp_path, classes=classes, ids=(1, 2))], recipe)
    batch = samples.batch(range(24))
    assert samples.classes[batch.wanted.water.logit - 1].id == 1
    assert {
        samples.classes[logit - 1].name for logit in batch.wanted.things.logits[:, 0] if logit
    } == {"duck"}
    is_ignored = batch.indices[:, ::4, ::4] < 0
    assert (
        batch.wanted.water.costs[:, 1][is_ignored] >= recipe.losses.false_water_cost
    ).any()  # the occluders
