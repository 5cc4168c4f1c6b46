import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pansr_core import Predictor
from pansr_core.checkpoints.published import RESNET_50, SWIN_L
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.classes import BOAT, BUOY, LARS_CLASSES, SKY, WATER
from pansr_core.data.lars import LarsSplit, write_split
from pansr_core.errors import PansrError
from pansr_core.labels import LabelledFrame, Labels, lars_segment
from pansr_core.model.pansr.network import PanSR
from pansr_core.simulation.render import render
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Camera, Scene
from pansr_core.training.augmentation import random_view
from pansr_core.training.copy_paste import cut_objects, paste_objects
from pansr_core.training.learner import Learner, rate_factor
from pansr_core.training.recipe import CopyPaste, Data, Optimiser, load_recipe
from pansr_core.training.run_folder import RunFolder
from pansr_core.training.samples import Batches

RECIPES = Path(__file__).parents[1] / "config" / "train"
SMALL = [
    "pretrained_backbone=false", "batch_size=2", "data.crop=[96,128]", "short_side=96",
    "losses.points=512", "optimiser.warmup_steps=5", "data.copy_paste.least_area=9",
]  # fmt: skip
PLAIN = [
    "data.copy_paste=null",
    "data.colour=0",
    "data.roll_deg=0",
    "data.simulated_share=0",
    "data.scale=[1,1]",
]


def data_set(root, scene):
    cameras = [Camera(128, 96, 1.0, (x, 0, 2), yaw_rad=yaw) for x, yaw in ((14, -0.2), (26, 0.5))]
    for split in ("train", "val"):
        write_split(root / split, [(f"f{n}", render(scene, c)) for n, c in enumerate(cameras)])
    return root


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_set(tmp_path_factory.mktemp("data"), HARBOUR)


@pytest.fixture
def train(pansr, data):
    def run(out, *overrides):
        options = [word for override in (*SMALL, *overrides) for word in ("--set", override)]
        return pansr(
            "train",
            RECIPES / "lite.yaml",
            "--data",
            data,
            "--out",
            out,
            "--device",
            "cpu",
            *options,
        )

    return run


def test_overfits_a_few_frames_from_scratch(train, tmp_path):
    status, printed = train(tmp_path, *PLAIN, "steps=250", "optimiser.learning_rate=2e-3")
    assert status == 0 and "step 250/250" in printed
    accuracy = Predictor.load(tmp_path, "cpu").card.accuracy
    assert accuracy["PQ_st"] > 70 and accuracy["aPQ_th"] > 40


def test_a_terminated_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert train(whole, "steps=5")[0] == 0
    save_state = RunFolder.save_state
    with monkeypatch.context() as patch:
        patch.setattr(
            RunFolder,
            "save_state",
            lambda *a: (save_state(*a), os.kill(os.getpid(), signal.SIGTERM)),
        )
        status, printed = train(broken, "steps=5", "save_every=2", "workers=1")
    assert status != 0 and "saved step 2" in printed
    assert "resuming from step 2" in train(broken, "steps=5")[1]
    first, second = (load_checkpoint(run / "model.safetensors").network for run in (whole, broken))
    torch.testing.assert_close(first.state_dict(), second.state_dict(), atol=0, rtol=0)

    status, printed = train(whole, "steps=9", "batch_size=3")
    assert status == 1 and "differs in batch_size" in printed


def learner_and_batch(root):
    recipe = load_recipe(RECIPES / "lite.yaml", [*SMALL, *PLAIN])
    torch.manual_seed(0)
    learner = Learner(PanSR(recipe.network, len(LARS_CLASSES)), recipe)
    return learner, Batches([LarsSplit(root / "train")], recipe)[range(2)]


def test_a_batch_without_things_gives_every_parameter_a_gradient(tmp_path):
    learner, batch = learner_and_batch(data_set(tmp_path, Scene()))
    losses = learner.learn(batch)
    assert losses["thing_mask_dice"] == 0 and losses["stuff_mask_dice"] > 0
    assert all(parameter.grad is not None for parameter in learner.network.parameters())


def test_a_non_finite_step_is_skipped_counted_and_leaves_no_trace(data):
    learner, batch = learner_and_batch(data)
    before = {
        n: t.clone() for n, t in learner.network.state_dict().items() if t.is_floating_point()
    }
    assert learner.learn(batch._replace(rgb=batch.rgb * torch.nan)) is None
    assert (learner.step, learner.skipped_steps) == (1, 1)
    assert all(tensor.equal(learner.network.state_dict()[name]) for name, tensor in before.items())
    assert learner.learn(batch) is not None


@pytest.mark.parametrize(("name", "card"), [("lars_r50", RESNET_50), ("lars_swin_l", SWIN_L)])
def test_bundled_recipes_describe_the_published_networks(name, card):
    assert load_recipe(Path(name), []).network == card.network


def test_the_published_schedule():
    factors = [rate_factor(step, 1000, Optimiser()) for step in (0, 899, 900, 949, 950)]
    assert factors == pytest.approx([1, 1, 0.1, 0.1, 0.01])


@pytest.mark.parametrize(
    ("override", "named"),
    [
        (
            "optimiser.learnig_rate=1",
            "optimiser: unknown name 'learnig_rate'; did you mean 'learning_rate'",
        ),
        ("steps=many", "steps: Input should be a valid integer"),
        ("steps", "expected key=value"),
        ("steps.x=1", "expected key=value"),
        ("network.width=63", "multiple"),
        ("name=!!python/name:os.system", "not valid YAML"),
    ],
)
def test_recipe_mistakes_are_named(override, named):
    with pytest.raises(PansrError, match=named):
        load_recipe(RECIPES / "lite.yaml", [override])


def test_every_problem_of_a_split_is_named(tmp_path):
    split = data_set(tmp_path, Scene()) / "train"
    (split / "images" / "f0.jpg").unlink()
    content = json.loads((split / "panoptic_annotations.json").read_text())
    content["annotations"][1]["segments_info"][0]["category_id"] = 18
    (split / "panoptic_annotations.json").write_text(json.dumps(content))
    with pytest.raises(PansrError, match=r"f0\.jpg is missing\n.*f1\.png has the unknown class 18"):
        LarsSplit(split)


def flat_frame():
    """Its colour is 50 times its label, so that the two can be compared after any change."""
    index = np.full((120, 160), 2, np.uint16)
    index[:50], index[40:70, 30:80], index[90:, 150:] = 1, 3, 4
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
        flat_frame(), pool, rules, 0, np.random.default_rng(seed)
    )
    before, pasted = flat_frame(), index == 5
    assert segments[4].category_id == BOAT.id and np.median(rgb[pasted]) == pytest.approx(
        150, abs=12
    )
    assert (before.labels.indices[pasted] == 2).any() and pasted.sum() < 32**2 / 2
    assert (rgb == before.rgb)[~pasted].all() and (index == before.labels.indices)[~pasted].all()
