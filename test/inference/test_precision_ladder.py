"""`auto` steps down to a precision that works. Half precision really runs here, on the CPU."""

import numpy as np
import pytest
import torch

from pansr_core import Predictor
from pansr_core.checkpoints.locate import LITE
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.errors import ModelError
from pansr_core.inference.devices import precisions_to_try
from pansr_core.inference.precision_ladder import PrecisionLadder
from pansr_core.inference.self_check import agreement
from pansr_core.kernels import deformable, ownership

CPU = torch.device("cpu")
ON_A_GPU = precisions_to_try("auto", torch.device("cuda"))
NO_COMPILER = "Failed to find C compiler. Please specify via CC environment variable."


def predictor_of(checkpoint, precisions):
    return Predictor(checkpoint.card, PrecisionLadder(checkpoint, CPU, precisions), CPU, 128)


@pytest.fixture(scope="module")
def expected(harbour):
    return Predictor.load("lite", "cpu", 128, "plain")(harbour.rgb)


@torch.no_grad()
def lite_that_overflows(factor):
    """The same function in float32, through a first layer whose outputs are `factor` larger."""
    checkpoint = load_checkpoint(LITE)
    hidden, last = checkpoint.network.encoder.layers[0].feed_forward.layers
    hidden.weight *= factor
    hidden.bias *= factor
    last.weight /= factor
    return checkpoint


class SizeLimit(torch.nn.Module):
    """Passes its input on, by way of values too large for float16 unless it is the probe."""

    def forward(self, maps):
        gain = 2.0 ** (20 if maps.shape[2] < 64 else 0)
        return maps * gain / gain


def test_only_auto_has_steps():
    assert ON_A_GPU == ("float16", "float32", "plain")
    assert precisions_to_try("auto", CPU) == ("float32", "plain")
    for name in ON_A_GPU:
        assert precisions_to_try(name, torch.device("cuda")) == (name,)


def test_an_overflow_at_start_up_steps_down_to_float32(harbour, expected, caplog):
    predictor = predictor_of(lite_that_overflows(2**17), ON_A_GPU)
    (warning,) = predictor.warnings
    assert "float16 failed" in warning and "not finite" in warning and "slower" in warning
    assert predictor.runs_on == "cpu, float32" and warning in caplog.text
    assert agreement(expected, predictor(harbour.rgb)).is_close
    with pytest.raises(ModelError, match=r"float16 failed.*use precision auto"):
        predictor_of(lite_that_overflows(2**17), ["float16"])


def test_a_later_overflow_steps_down_and_the_picture_is_not_lost(harbour, expected):
    checkpoint = load_checkpoint(LITE)
    features = checkpoint.network.mask_features
    features.output = torch.nn.Sequential(features.output, SizeLimit())
    predictor = predictor_of(checkpoint, ON_A_GPU)
    assert predictor.runs_on == "cpu, float16" and not predictor.warnings
    stages = []
    assert agreement(expected, predictor(harbour.rgb, stages.append)).is_close
    assert stages == ["resize", "network", "network", "merge"]
    assert predictor.runs_on == "cpu, float32" and len(predictor.warnings) == 1

    named = predictor_of(checkpoint, ["float16"])
    with pytest.raises(ModelError, match=r"not finite.*use precision auto"):
        named(harbour.rgb)
    assert named.runs_on == "cpu, float16" and not named.warnings


@pytest.mark.parametrize("at_start_up", [True, False])
@pytest.mark.parametrize("kernel", [(deformable, "_sample_cpu"), (ownership, "assign_cpu")])
def test_a_kernel_that_cannot_be_compiled_steps_down_to_plain(
    kernel, at_start_up, harbour, expected, monkeypatch
):
    def fail(*_):
        raise RuntimeError(NO_COMPILER)

    if at_start_up:
        monkeypatch.setattr(*kernel, fail)
    predictor = Predictor.load("lite", "cpu", 128)
    monkeypatch.setattr(*kernel, fail)
    np.testing.assert_array_equal(predictor(harbour.rgb).panoptic, expected.panoptic)
    (warning,) = predictor.warnings
    assert NO_COMPILER in warning and "stepped down to plain" in warning
    assert predictor.runs_on == "cpu, plain"
    if at_start_up:
        with pytest.raises(ModelError, match="C compiler"):
            Predictor.load("lite", "cpu", precision="float32")


def test_what_no_precision_cures_takes_no_step(harbour, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError

    predictor = Predictor.load("lite", "cpu", 128)
    with pytest.raises(ZeroDivisionError):  # the caller's own fault
        predictor(harbour.rgb, lambda stage: stage == "network" and 1 / 0)
    monkeypatch.setattr(deformable, "_sample_cpu", exhaust)
    with pytest.raises(ModelError, match="out of memory"):
        predictor(harbour.rgb)
    assert predictor.runs_on == "cpu, float32" and not predictor.warnings
