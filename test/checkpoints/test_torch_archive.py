"""Our reader of torch.save's files against torch.load, and against files that are not harmless."""

import argparse
import collections
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pansr_core.checkpoints.torch_archive import Unloaded, read_torch_archive
from pansr_core.errors import PansrError
from pansr_core.training.state_file import read_state, write_state


def nested():
    grid = torch.arange(24.0).view(2, 3, 4)
    return {
        "model": torch.nn.BatchNorm2d(3).state_dict(),
        "views": [grid, grid, grid[1], grid.mT, grid[:, ::2, 1:], grid[:0], grid[0, 0, 3]],
        "types": [grid.to(t) for t in (torch.half, torch.bfloat16, torch.double, torch.bool)],
        "layout": torch.rand(2, 3, 4, 5).contiguous(memory_format=torch.channels_last),
        "optimiser": {0: {"betas": (0.9, 0.999)}, 1: {"step": 7}},
    }


def test_it_reads_what_torch_reads(tmp_path):
    torch.save(nested() | {"parameter": torch.nn.Parameter(torch.ones(2))}, tmp_path / "a.pth")
    expected = torch.load(tmp_path / "a.pth", weights_only=True)
    torch.testing.assert_close(
        read_torch_archive(tmp_path / "a.pth"), expected, atol=0, rtol=0, check_stride=True
    )


def test_a_state_file_gives_back_what_it_was_given(tmp_path):
    state = nested()
    write_state(state | {"tensor": None, "dict": "text"}, tmp_path / "state")
    found = read_state(tmp_path / "state")
    assert (found.pop("tensor"), found.pop("dict")) == (None, "text")
    assert found["optimiser"] == state["optimiser"]
    torch.testing.assert_close(found, state, atol=0, rtol=0)
    (tmp_path / "cut").write_bytes((tmp_path / "state").read_bytes()[:-9])
    with pytest.raises(PansrError, match="damaged"):
        read_state(tmp_path / "cut")


def test_other_objects_are_not_built_and_do_not_hide_the_tensors(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    others = [
        MakesAFile(),
        argparse.Namespace(rate=1),
        np.float64(2),
        np.ones(3),
        collections.Counter("aab"),
        collections.defaultdict(list, a=[1]),
        collections.deque([1, 2]),
        {1, 2},
    ]
    torch.save({"model": torch.ones(2), "others": others}, tmp_path / "a.pth")
    content = read_torch_archive(tmp_path / "a.pth")
    assert content["model"].tolist() == [1, 1] and not (tmp_path / "ran").exists()
    assert all(isinstance(other, Unloaded) for other in content["others"])


def rewritten(folder, entry, change):
    torch.save({"model": {"weight": torch.ones(3, 4)[1:]}}, folder / "a.pth")
    with zipfile.ZipFile(folder / "a.pth") as old, zipfile.ZipFile(folder / "b.pth", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(entry) else old.read(name))
    return folder / "b.pth"


def test_a_tensor_larger_than_its_data_is_refused(tmp_path):
    with pytest.raises(PansrError, match="cut short"):
        read_torch_archive(rewritten(tmp_path, "data/0", lambda data: data[:-4]))


@settings(max_examples=60)
@given(place=st.integers(0, 200), value=st.integers(0, 255))
def test_a_damaged_pickle_is_read_or_named(tmp_path_factory, place, value):
    def damage(data):
        data = bytearray(data)
        data[place % len(data)] = value
        return bytes(data)

    try:
        read_torch_archive(rewritten(tmp_path_factory.getbasetemp(), "data.pkl", damage))
    except PansrError as error:
        assert "fetch it again" in str(error)


def test_a_file_of_the_oldest_format_is_told_how_to_be_converted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.save({"model": torch.ones(2)}, "old.pth", _use_new_zipfile_serialization=False)
    with pytest.raises(PansrError, match=r"torch 2\.10 or later") as refusal:
        read_torch_archive(tmp_path / "old.pth")
    exec(str(refusal.value).split('"')[1])
    assert read_torch_archive(tmp_path / "new.pth")["model"].tolist() == [1, 1]
