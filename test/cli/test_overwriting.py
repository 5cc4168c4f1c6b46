"""Every command keeps to the one rule for replacing files."""

import pytest
from PIL import Image

LITE = ("--model", "lite", "--device", "cpu", "--short-side", 64)


@pytest.fixture
def inputs(pansr, harbour, tmp_path):
    for name in "ab":
        Image.fromarray(harbour.rgb).save(tmp_path / f"{name}.jpg")
    assert pansr("bag", tmp_path / "a.jpg", "--out", tmp_path / "good")[0] == 0
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_users_files_are_never_in_the_way_of_overwrite(pansr, inputs):
    (inputs / "trip" / "bag").mkdir(parents=True)
    for name in ("trip/bag/day.mcap", "figures.json", "mine.onnx"):
        (inputs / name).write_text("mine")
    before = contents(inputs)
    for command in (
        ("replay", inputs / "good", "--out", inputs / "trip"),
        ("bag", inputs / "a.jpg", "--out", inputs / "trip"),
        ("benchmark", "--size", "64x64", "--json", inputs / "figures.json"),
        ("export", "--model", "lite", "--out", inputs / "mine.onnx"),
    ):
        for options in ((), ("--overwrite",)):
            status, printed = pansr(*command, *options)
            assert status == 1 and "did not write it" in printed and "--overwrite" not in printed
    assert contents(inputs) == before


def test_a_replay_that_fails_leaves_the_earlier_one(pansr, inputs):
    command = ("replay", inputs / "good", "--out", inputs / "out", "--overwrite", *LITE)
    assert pansr(*command)[0] == 0
    before = contents(inputs)
    assert pansr(*command, "--start", 100)[0] == 1
    assert pansr(*command, "--set", "own_boat_polygon=x")[0] == 1
    assert contents(inputs) == before


def test_predict_replaces_no_input_and_keeps_no_earlier_frame(pansr, inputs):
    options = ("--out", inputs / "p", "--overwrite", *LITE)
    assert pansr("predict", inputs / "a.jpg", *options)[0] == 0
    assert "replace the input" in pansr("predict", inputs / "p" / "overlays", *options)[1]
    assert pansr("predict", inputs / "b.jpg", *options)[0] == 0
    assert {path.stem for path in (inputs / "p").glob("*/*")} == {"b"}
