"""One contract for every architecture: it learns, and every command takes the result."""

import functools
import json

import cv2
import numpy as np
import pytest
import torch
from small_runs import ARCHITECTURES, PLAIN, data_set, frames_of, train_arguments

from pansr_core import Predictor
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.cli.main import app
from pansr_core.errors import ModelError
from pansr_core.inference.resize import network_input
from pansr_core.inference.self_check import agreement
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.structures.classes import VOID_CLASS, VOID_SEGMENT

FRAMES = frames_of(HARBOUR)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_set(tmp_path_factory.mktemp("data"), FRAMES)


@pytest.fixture(scope="module")
def overfitted(data, tmp_path_factory):
    """Gives the folder of a recipe's run that overfits two frames from scratch."""

    @functools.cache
    def run_of(recipe):
        out = tmp_path_factory.mktemp("run")
        length = ("steps=250", "optimiser.learning_rate=2e-3")
        app(train_arguments(recipe, data, out, *PLAIN, *length), standalone_mode=False)
        return out

    return run_of


@pytest.fixture(params=ARCHITECTURES)
def run(request, overfitted):
    return overfitted(request.param)


def test_it_overfits_and_evaluate_agrees_with_its_card(run, data, pansr, tmp_path):
    accuracy = Predictor.load(run, "cpu").card.accuracy
    assert accuracy["PQ_st"] > 70 and accuracy["aPQ_th"] > 40
    assert pansr("evaluate", data / "val", "--model", run, "--out", tmp_path)[0] == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert {name: summary[name] for name in accuracy} == pytest.approx(accuracy, abs=0.5)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_any_size_gives_consistent_labels_and_the_plain_answers(run, device):
    fast = Predictor.load(run, device)
    plain = Predictor.load(run, "cpu", precision="plain")
    for size in ((128, 96), (1280, 960), (2, 2), (90, 300), (900, 40)):
        rgb = cv2.resize(FRAMES[0].rgb, size)
        result = fast(rgb)
        assert result.panoptic.shape == size[::-1] and agreement(plain(rgb), result).is_close
        expected = np.where(result.panoptic == VOID_SEGMENT, VOID_CLASS, result.panoptic)
        for obstacle in result.obstacles:
            mask = result.panoptic == obstacle.segment_id
            (column, row) = obstacle.waterline_xy
            assert mask.sum() == obstacle.area_px and obstacle.confidence >= fast.min_confidence
            assert not obstacle.segment_id or (mask[row, column] and not mask[row + 1 :].any())
            expected[mask] = obstacle.category.id
        np.testing.assert_array_equal(result.semantic, expected)
    fast.min_confidence = 1.01
    assert plain(FRAMES[0].rgb).obstacles and not fast(FRAMES[0].rgb).obstacles
    assert fast(FRAMES[0].rgb, min_confidence=0).obstacles and not fast.warnings


@torch.no_grad()
def test_damaged_weights_are_an_error(run):
    card, network = load_checkpoint(run / "model.safetensors")
    next(network.backbone.parameters()).fill_(torch.nan)
    with pytest.raises(ModelError, match="not finite"):
        Predictor(card, network, torch.device("cpu"))(FRAMES[0].rgb)


@torch.no_grad()
def test_a_picture_gets_the_same_prediction_in_a_batch(run):
    network = load_checkpoint(run / "model.safetensors").network
    images = torch.cat([network_input(torch.from_numpy(f.rgb), (96, 128)) for f in FRAMES])
    together = network(images)
    alone = network(images[1:])
    for field in ("class_logits", "mask_features"):  # proposals of equal score may swap
        ours, theirs = (getattr(p, field)[-1].sort(0).values for p in (together, alone))
        torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-3)


def test_predict_benchmark_and_replay_take_it(run, data, pansr, tmp_path):
    pictures = data / "val" / "images"
    model = ("--model", run)
    assert "2 frame(s)" in pansr("predict", pictures, *model, "--out", tmp_path / "labels")[1]
    assert pansr("benchmark", pictures, *model, "--seconds", 0)[0] == 0
    assert pansr("bag", pictures, "--out", tmp_path / "bag")[0] == 0
    options = ("--truth", data / "val", "--fail-under", "aPQ_th=40", "--out", tmp_path / "replay")
    assert pansr("replay", tmp_path / "bag", *model, *options)[0] == 0


def test_the_node_takes_it(run):
    pytest.importorskip("needs_ros")
    from pansr_ros.harness.node_harness import running_node

    with running_node({"model": run, "device": "cpu"}, ["obstacles"]) as harness:
        harness.start_camera()
        found = harness.process_frame(harness.image(FRAMES[0].rgb))["obstacles"].obstacles
    expected = Predictor.load(run, "cpu")(FRAMES[0].rgb).obstacles
    assert [o.area_px for o in found] == [o.area_px for o in expected] != []


# PanSR's export is checked in the same ways, and more, with lite in test_fast_paths.
@pytest.mark.parametrize("run", ["max_deeplab_lite"], indirect=True)
def test_export(run, pansr, tmp_path):
    onnx = pytest.importorskip("onnx")
    path = tmp_path / "model.onnx"
    assert pansr("export", "--model", run, "--out", path)[0] == 0
    model = onnx.load(path)
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 18)]
    assert {node.domain for node in model.graph.node} == {""} and not model.functions
    assert "boxes" not in [output.name for output in model.graph.output]
    exported = Predictor.load(path, "cpu")
    plain = Predictor.load(run, "cpu", precision="plain")
    for size in ((128, 96), (200, 700)):
        rgb = cv2.resize(FRAMES[0].rgb, size)
        assert agreement(plain(rgb), exported(rgb)).is_close
