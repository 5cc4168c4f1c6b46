"""`pansr label` from footage to a data set, and back from the labelling tools."""

import json
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from small_runs import ALONE

from pansr_core.checkpoints.locate import LITE
from pansr_core.errors import PansrError
from pansr_core.inference.predictor import Predictor
from pansr_core.labelling import labeller
from pansr_core.labelling.inputs import Inputs
from pansr_core.simulation.render import render
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.simulation.scene import Camera
from pansr_core.structures.classes import LARS_CLASSES, WATER
from pansr_core.support.pictures import write_picture
from pansr_core.training.class_config import Classes
from pansr_core.training.class_plan import plan_classes
from pansr_core.training.data_checks import check_data
from pansr_core.training.data_sets import open_splits

pytest.importorskip("pycocotools")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
HOSTILE = '<b>&"#?'


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load(LITE, "cpu", short_side=96, precision="plain")


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for number in range(6):
        camera = Camera(128, 96, 1.0, (10 + 3 * number, 0, 2), yaw_rad=0.2 * number - 0.4)
        write_picture(folder / f"{HOSTILE}{number}.png", render(HARBOUR, camera).rgb)
    return folder


@pytest.fixture(scope="module")
def made(pictures, predictor, tmp_path_factory):
    out = tmp_path_factory.mktemp("made")
    labeller.make_data_set(Inputs([pictures]), predictor, out, 4)
    return out


def contents(folder):
    """Without the archive, which holds its time of writing."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".zip"]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_data_set_is_fit_to_train_on_and_has_its_page(made):
    splits = open_splits([made])
    assert plan_classes(splits, Classes(), LARS_CLASSES) == LARS_CLASSES
    assert "3 train and 1 val pictures" in check_data(splits, ALONE)
    page = (made / "review.html").read_text()
    assert "model-labelled" in page and "<script" not in page and "http" not in page
    sources = [part.partition('"')[0] for part in page.split('src="')[1:]]
    assert len(sources) == 8 and all((made / source).is_file() for source in sources)


def test_the_cvat_archive_holds_exactly_the_labels(made, tmp_path):
    zipfile.ZipFile(made / "cvat.zip").extractall(tmp_path)
    for ours, theirs in zip(open_splits([made]), open_splits([tmp_path]), strict=True):
        for number in range(len(ours)):
            assert not any(segment.is_crowd for segment in theirs.labels(number).segments)
            assert (
                ours.labels(number).category_ids() == theirs[number].labels.category_ids()
            ).all()


def test_submitted_label_studio_tasks_keep_their_labels_and_their_splits(made, tmp_path):
    copy = shutil.copytree(made, tmp_path / "set")
    interface = ElementTree.parse(copy / "label_studio" / "interface.xml")
    assert [label.get("value") for label in interface.iter("Label")] == [
        category.name for category in LARS_CLASSES
    ]
    tasks = json.loads((copy / "label_studio" / "tasks.json").read_text())
    export = copy / "export.json"
    export.write_text(json.dumps([task | {"annotations": []} for task in tasks]))
    with pytest.raises(PansrError, match="no picture has a label"):
        open_splits([export])
    export.write_text(json.dumps([task | {"annotations": task["predictions"]} for task in tasks]))
    for ours, theirs in zip(open_splits([copy]), open_splits([export]), strict=True):
        assert [e.picture for e in ours.entries] == [e.picture for e in theirs.entries]
        assert np.mean(ours.labels(0).category_ids() == theirs.labels(0).category_ids()) > 0.97
    assert "export.json are not used" in check_data(open_splits([copy]), ALONE)


def test_an_interrupted_run_resumes_to_the_same_files(
    made, pictures, predictor, tmp_path, monkeypatch
):
    label_picture = labeller.label_picture
    rename = Path.rename
    calls = []

    def stop_at_the_third(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return label_picture(*arguments)

    def stop_while_moving(path, target):
        if path.name == "review":
            monkeypatch.setattr(Path, "rename", rename)
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(labeller, "label_picture", stop_at_the_third)
    monkeypatch.setattr(Path, "rename", stop_while_moving)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            labeller.make_data_set(Inputs([pictures]), predictor, tmp_path, 4)
    labeller.make_data_set(Inputs([pictures]), predictor, tmp_path, 4)
    assert contents(tmp_path) == contents(made) and len(calls) <= 6 + 1


def test_nothing_is_ever_replaced(made, pictures, predictor, tmp_path):
    copy = shutil.copytree(made, tmp_path / "set")
    next(copy.glob("train/panoptic_masks/*")).write_text("corrected")
    before = contents(copy)
    assert "left as they are" in labeller.make_data_set(Inputs([pictures]), predictor, copy, 4)
    with pytest.raises(PansrError, match="differs in count, and labels are never replaced"):
        labeller.make_data_set(Inputs([pictures]), predictor, copy, 5)
    assert contents(copy) == before
    (copy / "labelling.json").unlink()
    with pytest.raises(PansrError, match="already holds train, val"):
        labeller.make_data_set(Inputs([pictures]), predictor, copy, 4)


def test_a_bag_is_labelled_and_too_little_footage_is_refused(pansr, pictures, tmp_path):
    assert pansr("bag", pictures, "--out", tmp_path / "day")[0] == 0
    options = ("--model", "lite", "--short-side", 96, "--precision", "plain", "--count", 2)
    status, printed = pansr("label", tmp_path / "day", *options, "--out", tmp_path / "set")
    assert status == 0 and "labelling candidates: " in printed and "1 train and 1 val" in printed
    (val,) = (tmp_path / "set" / "val" / "images").iterdir()
    assert val.name in ("val_day_00004.jpg", "val_day_00005.jpg")
    one = next(pictures.iterdir())
    status, printed = pansr("label", one, one, *options, "--out", tmp_path / "none")
    assert status == 1 and "too few or too alike" in printed and not (tmp_path / "none").exists()


def test_boxes_become_things_of_their_own_classes(pictures, predictor, tmp_path, monkeypatch):
    """SAM 2 itself is too slow for this; test_label_parts.py has it."""
    monkeypatch.setattr(
        labeller,
        "Outliner",
        lambda *_: lambda rgb, boxes: [np.eye(12, 16, dtype=bool) for _ in boxes],
    )
    (tmp_path / "classes.txt").write_text("boat\nred <buoy>\n")
    (tmp_path / "labels").mkdir()
    for picture in pictures.iterdir():
        (tmp_path / "labels" / f"{picture.stem}.txt").write_text("1 0.5 0.8125 0.125 0.125\n")
    out = tmp_path / "set"
    labeller.make_data_set(Inputs([pictures]), predictor, out, None, tmp_path / "labels", "sam")
    train = open_splits([out])[0]
    (new,) = set(train.classes) - set(LARS_CLASSES)
    class_ids = train.labels(0).category_ids()[72:84, 56:72]
    assert new.name == "red <buoy>" and new.is_thing and WATER.id not in class_ids
    np.testing.assert_array_equal(class_ids == new.id, np.eye(12, 16))
    assert "red &lt;buoy&gt;" in (out / "review.html").read_text()
