"""No command destroys what it did not write."""

import shutil

import pytest

from pansr_core.errors import PansrError
from pansr_core.support.results import MANIFEST, staged_results

NAMES = ("frames", "summary.json")


def write(out, frames, overwrite=False, inputs=(), meanwhile=lambda: None):
    with staged_results(out, NAMES, inputs, overwrite) as staging:
        (staging / "frames").mkdir()
        for name in frames:
            (staging / "frames" / name).write_text(name)
        meanwhile()
        (staging / "summary.json").write_text(frames)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def interrupt():
    raise KeyboardInterrupt


def test_only_overwrite_replaces_and_nothing_of_the_earlier_run_stays(tmp_path):
    write(tmp_path / "first", "ab")
    out = shutil.copytree(tmp_path / "first", tmp_path / "out", copy_function=shutil.copy)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(PansrError, match="add --overwrite"):
        write(out, "c")
    write(out, "c", overwrite=True)
    assert contents(out) == {"frames/c": "c", "summary.json": "c", "notes.txt": "mine"}


@pytest.mark.parametrize("theirs", ["frames/a", "frames/new", "summary.json", MANIFEST])
@pytest.mark.parametrize("overwrite", [False, True])
def test_what_a_user_added_or_changed_is_never_replaced(tmp_path, theirs, overwrite):
    write(tmp_path, "ab")
    (tmp_path / theirs).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(PansrError, match="did not write it") as refusal:
        write(tmp_path, "c", overwrite)
    assert contents(tmp_path) == before and "--overwrite" not in str(refusal.value)


def test_an_input_is_never_replaced_also_behind_a_link(tmp_path):
    write(tmp_path / "out", "a")
    (tmp_path / "link").symlink_to(tmp_path / "out" / "frames")
    with pytest.raises(PansrError, match="would replace the input"):
        write(tmp_path / "out", "b", True, [tmp_path / "link" / "a"])


def test_a_broken_run_keeps_its_part_only_where_it_replaces_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "a", meanwhile=interrupt)
    assert contents(tmp_path) == {"frames/a": "a"}
    write(tmp_path, "b", overwrite=True)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "c", overwrite=True, meanwhile=interrupt)
    assert contents(tmp_path) == {"frames/b": "b", "summary.json": "b"}


def test_a_file_that_appears_during_the_run_stays_and_so_do_the_new_results(tmp_path):
    with pytest.raises(PansrError, match="The new results are in"):
        write(tmp_path, "a", meanwhile=lambda: (tmp_path / "summary.json").write_text("mine"))
    assert sorted(contents(tmp_path).values()) == ["a", "a", "mine"]
