import json
import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import find_objects
from seeded import PARITY

from pansr_core.data.coco_panoptic import write_split
from pansr_core.evaluation.scores import Scores, Truth
from pansr_core.simulation.scenarios import random_frame
from pansr_core.structures.classes import BOAT, BUOY, LARS_CLASSES, WATER
from pansr_core.structures.labels import Labels, lars_segment

TRUTH = PARITY / "evaluation" / "truth"
PREDICTIONS = PARITY / "evaluation" / "predictions"
HOSTILE = "<script>alert(1)&"


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def assert_official(out, track):
    official = json.loads((PARITY / "evaluation" / f"official_{track}.json").read_text())
    assert {name: summary_of(out)[name] for name in official} == pytest.approx(official, abs=1e-6)


@pytest.mark.parametrize("track", ["panoptic", "semantic"])
def test_equals_the_official_evaluator(pansr, track, tmp_path):
    assert pansr("evaluate", TRUTH, "--predictions", PREDICTIONS / track, "--out", tmp_path)[0] == 0
    assert_official(tmp_path, track)
    sizes = summary_of(tmp_path)["sizes"].values()
    assert (
        sum(size["objects"] for size in sizes) > 60
        and "data:image/jpeg" in (tmp_path / "report.html").read_text()
    )


@pytest.mark.parametrize("track", ["panoptic", "semantic"])
def test_predictions_as_other_programs_save_them(pansr, track, tmp_path):
    """Twice as large; panoptic with alpha, semantic as 0, 1 and 2; a list from Windows."""
    truth = shutil.copytree(
        TRUTH, tmp_path / "truth", ignore=shutil.ignore_patterns("semantic_masks")
    )
    listing = truth / "image_list.txt"
    listing.write_bytes(b"\xef\xbb\xbf" + listing.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
    for path in (PREDICTIONS / track).iterdir():
        rgb = np.asarray(Image.open(path).convert("RGB")).repeat(2, 0).repeat(2, 1)
        ids = np.select([rgb[..., 0] == 41, rgb[..., 0] == 90], [1, 2]).astype(np.uint8)
        (
            Image.fromarray(ids) if track == "semantic" else Image.fromarray(rgb).convert("RGBA")
        ).save(tmp_path / path.name)
    assert pansr("evaluate", truth, "--predictions", tmp_path, "--out", tmp_path / "out")[0] == 0
    assert_official(tmp_path / "out", track)


def test_sizes_and_confusion_worked_by_hand():
    true = np.ones((100, 100), np.uint16)
    true[20:25, 20:25] = 2
    true[50:70, 50:70] = 3
    guessed = np.where(true == 3, 2, 1).astype(np.uint16)
    guessed[80, 20] = 0
    truth = Labels(
        true, (lars_segment(WATER.id), lars_segment(BUOY.id, 1), lars_segment(BOAT.id, 2))
    )
    scores = Scores.of(Truth(truth), Labels(guessed, truth.segments[:2]), LARS_CLASSES)
    details = scores.breakdowns()
    assert details["sizes"]["< 8²"] == {"objects": 1, "detected": 0, "matched": 0}
    assert details["sizes"]["16² to 32²"] == {"objects": 1, "detected": 100, "matched": 100}
    confusion = details["confusion"]
    assert (
        confusion["buoy"]["water"],
        confusion["boat/ship"]["buoy"],
        confusion["water"]["void"],
    ) == (25, 400, 1)
    assert details["classes"]["buoy"] == {"PQ": 0, "SQ": 0, "RQ": 0, "TP": 0, "FP": 1, "FN": 1}
    assert (scores.misses, scores.false_alarms) == ([np.s_[20:25, 20:25]], [np.s_[80:81, 20:21]])


@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 6))
def test_windows_are_scipys(seed, height, width):
    indices = np.random.default_rng(seed).integers(4, size=(height, width)).astype(np.uint16)
    assert Labels(indices, (lars_segment(1),) * 5).windows() == find_objects(indices, 5)


def test_a_model_with_attributes_a_comparison_limits_and_a_submission(pansr, tmp_path):
    split = tmp_path / HOSTILE
    stems = [f"{HOSTILE}{number}" for number in range(3)]
    write_split(split, ((stem, random_frame(seed)) for seed, stem in enumerate(stems)))
    scenes = [
        {"waves": HOSTILE, "lighting": None, "special": {"fog": n == 0, "rain": False}}
        for n in range(3)
    ]
    entries = [
        {"file_name": f"{stem}.jpg", "labels": labels}
        for stem, labels in zip(stems, scenes, strict=True)
    ]
    (split / "image_annotations.json").write_text(json.dumps({"annotations": entries}))
    first = tmp_path / "first"
    second = tmp_path / "second"

    assert (
        pansr("evaluate", split, "--model", "lite", "--out", first, "--fail-under", "PQ_st=50")[0]
        == 0
    )
    attributes = summary_of(first)["attributes"]
    assert {name: row["frames"] for name, row in attributes.items()} == {
        "fog": 1,
        f"waves: {HOSTILE}": 3,
    }
    assert attributes[f"waves: {HOSTILE}"]["PQ"] == pytest.approx(summary_of(first)["PQ"])
    assert "--overwrite" in pansr("evaluate", split, "--model", "lite", "--out", first)[1]

    perfect = ["--predictions", split / "panoptic_masks", "--out", second, "--compare", first]
    status, printed = pansr("evaluate", split, *perfect, "--fail-under", "PQ=101")
    assert status == 1 and "PQ is 100.0, under 101" in printed
    page = (second / "report.html").read_text()
    assert f"({summary_of(first)['PQ']:.1f})" in page and "&lt;script&gt;" in page
    assert "<script" not in page + (
        first / "report.html"
    ).read_text() and "http" not in page.replace("http-equiv", "")
    assert (
        "did you mean 'PQ'"
        in pansr("evaluate", split, *perfect, "--overwrite", "--fail-under", "PQs=1")[1]
    )

    (split / "panoptic_annotations.json").unlink()  # like the test split
    assert (
        pansr(
            "evaluate", split, "--predictions", first, "--submission", "--out", tmp_path / "third"
        )[0]
        == 0
    )
    with zipfile.ZipFile(tmp_path / "third" / "submission.zip") as archive:
        assert archive.namelist() == [f"{stem}.png" for stem in stems]
        assert (
            archive.read(f"{stems[0]}.png") == (first / "panoptic" / f"{stems[0]}.png").read_bytes()
        )


def test_unusable_predictions_are_named(pansr, tmp_path):
    folder = shutil.copytree(PREDICTIONS / "panoptic", tmp_path / "p")
    command = ["evaluate", TRUTH, "--out", tmp_path / "out"]
    last = max(folder.iterdir())
    assert "either --model or --predictions" in pansr(*command)[1]
    Image.new("RGB", (8, 8), (18, 0, 1)).save(last)
    assert f"{last} has the red value 18" in pansr(*command, "--predictions", folder)[1]
    last.unlink()
    assert f"lacks 1 of 24 predictions: {last.name}" in pansr(*command, "--predictions", folder)[1]
