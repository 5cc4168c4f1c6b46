"""A new architecture needs its own code and one row in each of two tables, and nothing else."""

import json

import per_pixel
import pytest
from small_runs import PLAIN, data_set, frames_of

from pansr_core import Predictor
from pansr_core.model.architectures import ARCHITECTURES, Architecture
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.training.objectives import OBJECTIVES
from pansr_core.training.optimiser import make_optimiser
from pansr_core.training.recipe import Optimiser

RECIPE = """
network: {architecture: per_pixel, width: 12}
short_side: 96
batch_size: 2
checkpoint_activations: true
data: {crop: [96, 128]}
optimiser: {learning_rate: 0.03, backbone_factor: 1, clip_norm: 1}
"""


def test_it_trains_resumes_and_is_evaluated_exported_and_fine_tuned(pansr, tmp_path, monkeypatch):
    row = Architecture(per_pixel.PerPixelConfig, per_pixel.PerPixel, per_pixel.merge)
    monkeypatch.setitem(ARCHITECTURES, "per_pixel", row)
    monkeypatch.setitem(OBJECTIVES, "per_pixel", per_pixel.PerPixelObjective)

    data = data_set(tmp_path / "data", frames_of(HARBOUR))
    run = tmp_path / "run"
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    train = ["train", tmp_path / "recipe.yaml", "--data", data, "--device", "cpu"]
    train += [word for override in PLAIN for word in ("--set", override)]
    assert pansr(*train, "--out", run, "--set", "steps=20")[0] == 0
    assert "resuming from step 20" in pansr(*train, "--out", run, "--set", "steps=40")[1]
    predictor = Predictor.load(run, "cpu", precision="float32")
    assert predictor.card.network == per_pixel.PerPixelConfig(width=12)
    assert predictor.card.accuracy["PQ_st"] > 40

    pytest.importorskip("onnx")
    assert pansr("export", "--model", run, "--out", tmp_path / "m.onnx")[0] == 0
    evaluate = ["evaluate", data / "val", "--model", tmp_path / "m.onnx", "--out", tmp_path / "e"]
    assert pansr(*evaluate)[0] == 0
    summary = json.loads((tmp_path / "e" / "summary.json").read_text())
    assert summary["PQ_st"] == pytest.approx(predictor.card.accuracy["PQ_st"], abs=0.5)
    assert pansr(*train, "--from", run, "--out", tmp_path / "tuned", "--set", "steps=1")[0] == 0


def test_the_optimiser_spares_what_the_network_names():
    network = per_pixel.PerPixel(per_pixel.PerPixelConfig(), classes=2)
    objective = per_pixel.PerPixelObjective(network, None, False)
    groups = make_optimiser(objective, Optimiser()).param_groups
    (spared,) = [group["params"] for group in groups if not group["weight_decay"]]
    assert len(spared) == 1 and spared[0] is network.gain
