"""The trainer: resuming, fine-tuning, sharing a step out, and what a run leaves."""

import json
import lzma
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from small_runs import (
    ARCHITECTURES,
    PLAIN,
    data_set,
    frames_of,
    learner_and_samples,
    train_arguments,
)

from pansr_core import Predictor
from pansr_core.checkpoints.card import Checkpoint
from pansr_core.checkpoints.locate import LITE
from pansr_core.checkpoints.store import load_checkpoint, read_card
from pansr_core.errors import PansrError
from pansr_core.model.architectures import build_network
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Scene
from pansr_core.structures.classes import (
    BOAT,
    BUOY,
    LARS_CLASSES,
    SKY,
    STATIC_OBSTACLE,
    WATER,
    Category,
)
from pansr_core.structures.labels import LabelledFrame, Labels, lars_segment
from pansr_core.training.fine_tuning import carry_over
from pansr_core.training.recipe_files import load_recipe
from pansr_core.training.run_folder import RunFolder
from pansr_core.training.state_file import read_state

STORED = Path(__file__).parents[1] / "fixtures" / "stored"
STATE = "state.safetensors"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_set(tmp_path_factory.mktemp("data"), frames_of(HARBOUR))


@pytest.fixture
def train(pansr, data):
    return lambda out, *overrides, recipe="lite_short": pansr(
        *train_arguments(recipe, data, out, *overrides)
    )


def assert_same_weights(*runs):
    first, second = (load_checkpoint(run / "model.safetensors").network for run in runs)
    torch.testing.assert_close(first.state_dict(), second.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("recipe", ARCHITECTURES)
def test_a_terminated_run_resumes_to_the_same_weights(recipe, train, tmp_path, monkeypatch):
    whole = tmp_path / "whole"
    broken = tmp_path / "broken"
    assert train(whole, "steps=5", recipe=recipe)[0] == 0
    save_state = RunFolder.save_state
    with monkeypatch.context() as patch:
        patch.setattr(
            RunFolder,
            "save_state",
            lambda *a: (save_state(*a), os.kill(os.getpid(), signal.SIGTERM)),
        )
        status, printed = train(broken, "steps=5", "validate_every=2", "workers=1", recipe=recipe)
    assert status != 0 and "saved step 2" in printed
    assert "resuming from step 2" in train(broken, "steps=5", recipe=recipe)[1]
    assert_same_weights(whole, broken)
    status, printed = train(whole, "steps=9", "batch_size=3", recipe=recipe)
    assert status == 1 and "differs in batch_size" in printed


def test_a_run_killed_while_it_saves_resumes_to_the_same_weights(train, data, tmp_path):
    whole = tmp_path / "whole"
    broken = tmp_path / "broken"
    length = ("steps=8", "save_every=1")
    command = [
        sys.executable,
        "-m",
        "pansr_core",
        *train_arguments("lite_short", data, broken, *length),
    ]
    with subprocess.Popen(command) as process:
        while not all((broken / name).exists() for name in (STATE, f".{STATE}.partial")):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert "resuming from step" in train(broken, *length)[1] and train(whole, *length)[0] == 0
    assert_same_weights(whole, broken)


def test_a_run_stored_in_format_1_goes_on(pansr, data, tmp_path, monkeypatch):
    stored = lzma.decompress((STORED / "state_1.pt.xz").read_bytes())
    (tmp_path / "state.pt").write_bytes(stored)
    before = torch.load(tmp_path / "state.pt")["learner"]
    monkeypatch.delattr(torch, "load")  # it can run code before torch 2.10
    command = ["train", STORED / "recipe_1.yaml", "--data", data, "--out", tmp_path, "--set"]
    status, printed = pansr(*command, "steps=2")
    assert status == 0 and "resuming from step 2" in printed
    after = read_state(tmp_path / STATE)["train_state"]
    assert not (tmp_path / "state.pt").exists()
    torch.testing.assert_close({name: after[name] for name in before}, before, atol=0, rtol=0)
    assert "step 3/3" in pansr(*command, "steps=3")[1]


def test_a_run_leaves_best_and_last_models_a_log_and_tensorboard_pictures(train, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    assert train(tmp_path, "steps=2", "validate_every=1")[0] == 0
    logged = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    assert [line["step"] for line in logged if {"PQ", "aPQ_th", "sem_F1"} <= set(line)] == [1, 2]
    board = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()
    assert {"training/loss", "validation/PQ"} <= set(board["scalars"])
    assert board["images"] == ["validation/f0", "validation/f1"]
    card, network = load_checkpoint(tmp_path / "model.safetensors")
    folder = RunFolder(tmp_path, load_recipe(Path("lite"), []), 2, writes=True)
    for quality in (50, 70, 60):
        folder.save_model(
            Checkpoint(card.model_copy(update={"accuracy": {"PQ": quality}}), network)
        )
    kept = [
        read_card(tmp_path / f"{name}.safetensors").accuracy["PQ"] for name in ("best", "model")
    ]
    assert kept == [70, 60]


def test_a_damaged_picture_is_named_and_the_run_is_saved(pansr, tmp_path):
    root = data_set(tmp_path / "data", frames_of(HARBOUR))
    picture = root / "train" / "images" / "f1.jpg"
    picture.write_bytes(picture.read_bytes()[:1000])
    status, printed = pansr(*train_arguments("lite_short", root, tmp_path, *PLAIN, "workers=1"))
    assert status == 1 and "f1.jpg: the picture is damaged" in printed and "saved step 0" in printed
    assert "Traceback" not in printed


def test_fine_tuning_to_other_classes_keeps_what_lite_knows(pansr, tmp_path):
    """The same scenes under other ids, without most classes and with a new one."""
    ids = {BOAT: 7, BUOY: 2, STATIC_OBSTACLE: 30, WATER: 1, SKY: 4}
    classes = [Category(id=id, name=c.name.title(), is_thing=c.is_thing) for c, id in ids.items()]
    table = {category.id: id for category, id in ids.items()}

    def renumbered(frame):
        segments = [s._replace(category_id=table[s.category_id]) for s in frame.labels.segments]
        return frame._replace(labels=frame.labels._replace(segments=tuple(segments)))

    classes.append(Category(id=9, name="kayak", is_thing=True))
    root = data_set(tmp_path / "data", [*map(renumbered, frames_of(HARBOUR))], classes=classes)
    arguments = train_arguments("finetune_lite", root, tmp_path, "steps=2", "short_side=384")
    status, printed = pansr(*arguments)
    assert status == 0 and "starting from lite; new classes: kayak; 0 of" in printed
    card, network = load_checkpoint(tmp_path / "model.safetensors")
    assert set(classes) < set(card.classes) and card.accuracy["PQ_st"] > 60
    statistics = [n.backbone.bn1.running_mean for n in (network, load_checkpoint(LITE).network)]
    torch.testing.assert_close(*statistics)  # frozen
    assert Predictor.load(tmp_path, "cpu")(frames_of(HARBOUR)[0].rgb).semantic[-1, 64] == 1


def test_fine_tuning_takes_the_published_networks_and_refuses_another(seeded_file):
    start = load_checkpoint(seeded_file("resnet50"))
    recipe = load_recipe(Path("finetune_r50"), [], str(seeded_file("resnet50")))
    classes = (Category(id=1, name="Kayak", is_thing=True), BUOY, WATER)
    network = build_network(recipe.network, len(classes))
    assert "new classes: Kayak" in carry_over(start, network, classes)
    ours = network.state_dict()
    theirs = start.network.state_dict()
    assert all(ours[name].equal(theirs[name]) for name in ours if "class_head" not in name)
    assert ours["class_head.weight"][[0, 2, 3]].equal(theirs["class_head.weight"][[0, 4, 10]])
    with pytest.raises(PansrError, match="lite does not fit the recipe's network"):
        carry_over(load_checkpoint(LITE), network, classes)


def gradient(train_state, batches):
    losses = train_state.find_gradient(batches)
    return losses, torch.cat([p.grad.flatten() for p in train_state.network.parameters()])


@pytest.mark.parametrize("recipe", ARCHITECTURES)
def test_accumulation_and_checkpointing_give_the_same_gradient(recipe, data):
    frozen = "optimiser.frozen_batch_norm=true"  # as its statistics would be each part's own
    whole, samples = learner_and_samples(recipe, data, frozen)
    thrifty, _ = learner_and_samples(recipe, data, frozen, "checkpoint_activations=true")
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: kept.append(t.numel()) or t, lambda t: t
    ):
        losses, expected = gradient(whole, [samples.batch(range(3))])
        everything = sum(kept)
        sums, found = gradient(thrifty, [samples.batch(range(2)), samples.batch(range(2, 3))])
    torch.testing.assert_close(sums, losses, rtol=1e-4, atol=1e-5)
    assert (found - expected).norm() < 1e-3 * expected.norm()
    assert sum(kept) - everything < 0.7 * everything


@pytest.mark.parametrize("recipe", ARCHITECTURES)
def test_a_non_finite_step_is_skipped_counted_and_leaves_no_trace(recipe, data):
    train_state, samples = learner_and_samples(recipe, data)
    batch = samples.batch(range(2))
    state = train_state.network.state_dict()
    before = {name: tensor.clone() for name, tensor in state.items() if tensor.is_floating_point()}
    assert train_state.learn([batch._replace(rgb=batch.rgb * torch.nan)]) is None
    assert (train_state.step, train_state.skipped_steps) == (1, 1)
    assert all(tensor.equal(state[name]) for name, tensor in before.items())
    assert train_state.learn([batch]) is not None


def test_many_non_finite_steps_stop_the_run(train, tmp_path):
    status, printed = train(
        tmp_path, *PLAIN, "optimiser.learning_rate=1e30", recipe="max_deeplab_lite"
    )
    assert status == 1 and "20 steps in a row were not finite" in printed


@pytest.mark.parametrize("recipe", ARCHITECTURES)
def test_frames_with_359_objects_with_no_things_and_with_no_labels_train(recipe, tmp_path):
    index = np.ones((96, 128), np.uint16)
    index[:76, :76] = np.arange(19 * 19).reshape(19, 19).repeat(4, 0).repeat(4, 1).clip(2)
    segments = (lars_segment(WATER.id), *(lars_segment(BUOY.id, n) for n in range(1, 360)))
    empty = frames_of(Scene())[0]
    frames = [
        LabelledFrame(empty.rgb, Labels(index, segments)),
        empty,
        LabelledFrame(empty.rgb, Labels(0 * index, ())),
    ]
    train_state, samples = learner_and_samples(recipe, data_set(tmp_path, frames))
    assert samples.classes == LARS_CLASSES
    assert sorted(len(samples.sample(n)[1].things.numbers) for n in range(3)) == [0, 0, 359]
    for number in range(3):
        assert train_state.learn([samples.batch(range(number, number + 1))]) is not None
        assert all(parameter.grad is not None for parameter in train_state.network.parameters())
