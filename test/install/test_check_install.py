"""deploy/check_install.py passes here, and names the faults that Jetson users report."""

import runpy
import sys
from pathlib import Path

import pytest
import torch

SCRIPT = Path(__file__).parents[2] / "deploy/check_install.py"


@pytest.fixture
def check(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", [str(SCRIPT), *arguments])
        runpy.run_path(str(SCRIPT), run_name="__main__")

    return run


def test_a_frame_goes_through_the_model(check, capsys):
    check("--device", "cpu")
    assert "ok: " in capsys.readouterr().out


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_it_does_not_fall_back_to_the_cpu(check):
    with pytest.raises(SystemExit, match=r"(?i)cuda"):
        check()


def test_a_missing_libcudss_is_named(check, monkeypatch, tmp_path):
    message = "libcudss.so.0: cannot open shared object file: No such file or directory"
    (tmp_path / "torch.py").write_text(f"raise ImportError({message!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch")
    with pytest.raises(SystemExit, match="install NVIDIA's package cudss"):
        check()


def test_a_torch_for_another_numpy_is_named(check, monkeypatch):
    def from_numpy(_):
        raise RuntimeError("Numpy is not available")

    monkeypatch.setattr(torch, "from_numpy", from_numpy)
    with pytest.raises(SystemExit, match="constraints-jetson"):
        check()
