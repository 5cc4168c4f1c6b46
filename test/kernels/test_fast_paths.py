"""The tuned engines and the ONNX export give the plain path's answers, and notice when not."""

import json
import lzma
import os
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import torch

from pansr_core import Predictor
from pansr_core.data.footage import find_footage, read_footage
from pansr_core.errors import ModelError, PansrError
from pansr_core.inference.onnx_engine import OnnxEngine
from pansr_core.inference.self_check import agreement
from pansr_core.kernels import deformable, ownership_cpu
from pansr_core.kernels.dispatch import HAS_TRITON
from pansr_core.model import segments

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def assert_same_answers(predictor, pictures):
    reference = Predictor.load("lite", "cpu", precision="plain")
    for rgb in pictures:
        result = agreement(reference(rgb), predictor(rgb), reference.min_confidence)
        assert result.same_pixels >= 0.995 and result.lone_obstacles == 0
    assert not predictor.warnings  # or it has compared the plain path with itself


@pytest.mark.parametrize("device", DEVICES)
def test_lite_at_changing_sizes(device, harbour):
    sizes = [(640, 480), (1920, 1080), (300, 500), (640, 480)]
    assert_same_answers(Predictor.load("lite", device), (cv2.resize(harbour.rgb, s) for s in sizes))


@pytest.mark.parametrize("device", DEVICES)
def test_lite_on_real_frames(device, shared_data):
    files = (
        find_footage([shared_data / "stills"])
        + find_footage([shared_data / "river_sequence"])[::20]
    )
    assert_same_answers(
        Predictor.load("lite", device), (still.rgb for still in read_footage(files))
    )


@needs_gpu
@pytest.mark.parametrize("model", ["resnet50", "swin_l"])
def test_the_published_shapes_in_half_precision(model, seeded_file, harbour):
    reference, fast = (
        Predictor.load(seeded_file(model), "cuda", 480, p) for p in ("plain", "auto")
    )
    assert "float16" in fast.runs_on
    assert agreement(reference(harbour.rgb), fast(harbour.rgb)).same_pixels > 0.99


def test_a_wrong_kernel_is_caught_at_start_up(monkeypatch):
    right = deformable._sample_cpu
    monkeypatch.setattr(deformable, "_sample_cpu", lambda *inputs: right(*inputs).roll(1, 2))
    with pytest.raises(ModelError, match="differs from plain float32"):
        Predictor.load("lite", "cpu", precision="float32")
    assert Predictor.load("lite", "cpu").runs_on == "cpu, plain"


def test_a_wrong_merge_is_caught_at_start_up(monkeypatch):
    right = ownership_cpu._resize_rows
    monkeypatch.setattr(ownership_cpu, "_resize_rows", lambda *inputs: right(*inputs).flip(0))
    with pytest.raises(ModelError, match="merged labels differ"):
        Predictor.load("lite", "cpu", precision="float32")


@pytest.mark.skipif(not HAS_TRITON, reason="Triton is not installed")
def test_triton_kernels_compile_for_a100_orin_and_h100():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py"), "80", "87", "90"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    built = {tuple(line.split()[:2]) for line in result.stdout.splitlines()}
    kernels = ["sample", "moments", "affine", "apply", "add_layer_norm", "nearest", "assign"]
    assert built == {
        (f"{kernel}_kernel", target) for kernel in kernels for target in ("80", "87", "90")
    }


def test_export(pansr, harbour, tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    path = tmp_path / "lite.onnx"
    programs = []
    export = torch.onnx.export
    monkeypatch.setattr(
        torch.onnx, "export", lambda *a, **k: programs.append(export(*a, **k)) or programs[0]
    )
    assert pansr("export", "--model", "lite", "--out", path)[0] == 0
    model = onnx.load(path)
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 18)]
    assert {node.domain for node in model.graph.node} == {""} and not model.functions
    assert b"pansr_core/" not in path.read_bytes()
    sizes = [(640, 480), (1920, 1080), (200, 700), (900, 60)]
    assert_same_answers(
        Predictor.load(path, "cpu"), (cv2.resize(harbour.rgb, size) for size in sizes)
    )
    assert "--overwrite" in pansr("export", "--model", "lite", "--out", path)[1]
    with pytest.raises(PansrError, match="unknown device"):
        Predictor.load(path, "npu")

    # The same export again, in a runtime that gets the boxes wrong.
    right = OnnxEngine.__call__
    monkeypatch.setattr(torch.onnx, "export", lambda *a, **k: programs[0])
    monkeypatch.setattr(
        OnnxEngine, "__call__", lambda *a: right(*a)._replace(boxes=right(*a).boxes + 0.2)
    )
    status, printed = pansr("export", "--model", "lite", "--out", tmp_path / "wrong.onnx")
    assert (
        status == 1 and "differs from torch" in printed and list(tmp_path.glob("*.onnx")) == [path]
    )

    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(PansrError, match="cannot be loaded"):
        Predictor.load(path, "cpu")


def test_an_export_in_which_max_deeplab_still_had_boxes_runs(harbour, tmp_path):
    """A tiny untrained network, as commit 1943a07 exported it."""
    pytest.importorskip("onnxruntime")
    stored = Path(__file__).parents[1] / "fixtures" / "stored" / "export_1.onnx.xz"
    (tmp_path / "old.onnx").write_bytes(lzma.decompress(stored.read_bytes()))
    predictor = Predictor.load(tmp_path / "old.onnx", "cpu")
    assert predictor.card.network.architecture == "max_deeplab"
    assert predictor(harbour.rgb).panoptic.shape == harbour.rgb.shape[:2]


def test_benchmark_reports_stages_and_fails_on_a_mismatch(pansr, tmp_path, monkeypatch):
    command = ["benchmark", "--model", "lite", "--size", "320x240", "--seconds", "0"]
    assert pansr(*command, "--json", tmp_path / "b.json")[0] == 0
    report = json.loads((tmp_path / "b.json").read_text())
    assert (
        list(report["stages"]) == ["resize", "network", "merge", "total"] and report["frames"] == 3
    )
    assert all(0 < stage["p50_ms"] <= stage["p99_ms"] for stage in report["stages"].values())

    # A fault of the fast path that shows only at the user's size, not at start-up.
    right = segments._paint

    def paint(owners, labels):
        return right(
            owners.flip(0) if len(owners) == 240 and deformable.tuned() else owners, labels
        )

    monkeypatch.setattr(segments, "_paint", paint)
    status, printed = pansr(*command)
    assert status == 1 and "fast path differs" in printed
