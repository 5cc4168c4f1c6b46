"""Which classes a run gets, and what is said or refused before its first step."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from small_runs import ALONE, data_set, train_arguments
from tool_exports import coco_export, expected_names, names_in

from pansr_core.checkpoints.store import read_card
from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.structures.classes import BUOY, LARS_CLASSES, WATER
from pansr_core.training.class_config import Classes
from pansr_core.training.class_plan import fitted_to_classes, plan_classes, resume_classes
from pansr_core.training.data_checks import check_data
from pansr_core.training.data_sets import open_splits
from pansr_core.training.recipe_files import load_recipe
from pansr_core.training.stored_recipe import recipe_to_resume

pytest.importorskip("pycocotools")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
SEA = ["boat", "shore", "sky", "sea"]


def planned(root, start=LARS_CLASSES, **settings):
    splits = open_splits([root])
    classes = plan_classes(splits, Classes(**settings), start)
    return {category.name: category for category in classes}, check_data(splits, ALONE), splits[0]


def panoptic_set(root, change=lambda content: None):
    frame = Split(coco_export(root / "coco") / "val")[0]
    data_set(root / "lars", [frame] * 4)
    for path in root.glob("lars/*/panoptic_annotations.json"):
        content = json.loads(path.read_text())
        change(content)
        path.write_text(json.dumps(content))
    return root / "lars"


def keep_only(*category_ids):
    def change(content):
        annotations = content["annotations"]
        annotations[:] = [one for one in annotations if one["category_id"] in category_ids]

    return change


def test_the_start_models_other_classes_are_kept_unless_asked(tmp_path):
    classes, printed, split = planned(coco_export(tmp_path))
    assert len(classes) == 11 and classes["buoy"] == BUOY and classes["boat"].id == 11
    assert "without an example to train on: row boat, paddle board, buoy" in printed
    assert "boat 11 thing 2 2 5.99%" in " ".join(printed.split())
    np.testing.assert_array_equal(names_in(split), expected_names())
    assert list(planned(tmp_path, keep=False)[0]) == ["boat", "shore", "water", "sky"]


def test_own_names_under_lars_ids_stay_and_one_setting_names_water(tmp_path):
    def change(content):
        for category in content["categories"]:
            category["name"] = {3: "sea", 12: "kayak"}.get(category["id"], category["name"])

    root = panoptic_set(tmp_path, change)
    classes, printed, _ = planned(root)
    assert (classes["sea"].id, classes["kayak"].id) == (3, 12)
    assert len({category.id for category in classes.values()}) == 13
    assert "never give a scan" in printed and "--set classes.water=sea" in printed
    classes, printed, _ = planned(root, water="Sea")
    assert classes["water"] == WATER and "sea" not in classes and "scan" not in printed
    with pytest.raises(PansrError, match="unknown name 'see'; did you mean 'sea'"):
        planned(root, water="see")


def test_classes_are_merged_dropped_and_made_things(tmp_path):
    root = coco_export(tmp_path, names=["boat", "river", "sky", "sea"])
    classes, _, split = planned(root, water="sea, river", rename={"sky": "void"}, stuff="boat")
    assert names_in(split)[[5, 14, 40], 40].tolist() == ["", "water", "water"]
    assert len(split.labels(0).segments) == 2 and not classes["boat"].is_thing


@pytest.mark.parametrize("value", [0, 1, "0", None])
def test_things_are_told_by_name_where_isthing_says_nothing(value, tmp_path):
    def change(content):
        for category in content["categories"]:
            category["isthing"] = value
        for segment in segments_of(content):
            segment["iscrowd"] = 1  # as Datumaro has CVAT's masks

    classes, printed, _ = planned(panoptic_set(tmp_path, change), start=())
    assert tuple(classes.values()) == LARS_CLASSES
    assert "reported as obstacles: animal, boat/ship, buoy" in printed


def test_a_state_without_a_list_of_classes_resumes_with_those_that_its_files_state(tmp_path):
    def change(content):
        for category in content["categories"]:
            category["name"] = "sea" if category["id"] == 3 else category["name"]

    splits = open_splits([panoptic_set(tmp_path / "named", change)])
    assert resume_classes(splits, Classes(), None) == LARS_CLASSES
    root = panoptic_set(tmp_path, lambda c: [one.update(isthing=0) for one in c["categories"]])
    classes = resume_classes(open_splits([root]), Classes(), None)
    assert [(c.id, c.is_thing) for c in classes] == sorted((c.id, False) for c in LARS_CLASSES)


def test_a_run_in_format_1_keeps_its_recipe_where_that_has_changed_since(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures" / "stored"
    state = tmp_path / "state.pt"
    state.write_bytes(lzma.decompress((stored / "state_1.pt.xz").read_bytes()))
    expected = load_recipe(stored / "recipe_1.yaml", ["steps=9"])
    changed = load_recipe(stored / "recipe_1.yaml", ["steps=9", "data.occluder_share=0.2"])
    assert recipe_to_resume(changed, tmp_path, writes=True) == expected
    state.unlink()
    assert recipe_to_resume(changed, tmp_path, writes=True) == expected
    other = changed.model_copy(update={"name": "other"})
    assert recipe_to_resume(other, tmp_path, writes=True) == other


def test_no_plain_buoys_are_drawn_where_the_data_set_tells_buoys_apart(tmp_path):
    recipe = load_recipe(Path("lite"), ["data.copy_paste.buoy_share=0.3"])
    classes = planned(coco_export(tmp_path, names=["red_buoy", "shore", "sky", "water"]))[0]
    assert fitted_to_classes(recipe, tuple(classes.values())).data.copy_paste.buoy_share == 0
    assert fitted_to_classes(recipe, LARS_CLASSES) == recipe


def segments_of(content):
    return [segment for one in content["annotations"] for segment in one["segments_info"]]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda c: segments_of(c)[0].update(id=77), "f0.png does not agree with its annotation"),
        (lambda c: segments_of(c)[0].update(id=3), "two segments of f0.png the same id"),
        (lambda c: [s.update(iscrowd=1) for s in segments_of(c)], "void or in a crowd.*f0.png"),
        (lambda c: c["annotations"].append(c["annotations"][0]), "2 annotations for f0.jpg"),
    ],
)
def test_masks_and_annotations_that_disagree_are_refused(change, message, tmp_path):
    with pytest.raises(PansrError, match=message):
        planned(panoptic_set(tmp_path, change))


def test_a_smoothed_mask_and_a_set_of_water_alone_are_refused(tmp_path):
    root = panoptic_set(tmp_path)
    mask = root / "train" / "panoptic_masks" / "f2.png"
    Image.open(mask).resize((31, 23)).resize((64, 48)).save(mask)
    with pytest.raises(PansrError, match=r"f2\.png has .* colours"):
        planned(root)
    with pytest.raises(PansrError, match="labels nothing but water"):
        planned(coco_export(tmp_path, keep_only(4)))


def test_what_looks_wrong_is_announced(tmp_path):
    swapped = coco_export(tmp_path / "swapped", names=["boat", "shore", "water", "sky"])
    assert "water lies above the sky in train.png" in planned(swapped)[1]
    crowds = coco_export(
        tmp_path / "crowds", lambda c: [a.update(iscrowd=1) for a in c["annotations"][:2]]
    )
    assert "only crowds (iscrowd), which teach nothing, of boat" in planned(crowds)[1]
    only_stuff = coco_export(tmp_path / "stuff", keep_only(2, 3, 4))
    assert "never report an obstacle" in planned(only_stuff, (), rename={"boat": "void"})[1]
    root = panoptic_set(tmp_path, lambda content: content["annotations"][1]["segments_info"].pop())
    printed = planned(root)[1]
    assert "f1.png has the unlisted segment" in printed and "train also has f0.jpg" in printed
    assert "do not follow edges" not in printed
    for path in root.glob("train/images/*"):
        Image.open(path).rotate(90).save(path)
    assert "do not follow edges" in planned(root)[1]


def test_an_export_trains_resumes_and_scores_both_models(pansr, tmp_path):
    root = coco_export(tmp_path / "data", names=SEA)
    run = tmp_path / "run"
    arguments = train_arguments("finetune_lite", root, run, "classes.water=sea")
    status, printed = pansr(*arguments, "--set", "steps=1")
    assert status == 0 and "new classes: none" in printed
    classes = read_card(run / "model.safetensors").classes
    assert [c.id for c in classes] == [c.id for c in LARS_CLASSES] and WATER in classes
    assert "resuming from step 1" in pansr(*arguments, "--set", "steps=2")[1]
    assert read_card(run / "model.safetensors").classes == classes
    for model in (LARS_CLASSES, classes):
        split = Split(root / "val")
        split.check_classes(model)
        assert split.classes == model and split.labels(0).category_ids()[40, 40] == WATER.id
