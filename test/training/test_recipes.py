"""Recipe files, and the parts that the ablations exchange."""

import functools
from pathlib import Path

import pytest
import torch
from small_runs import data_set, frames_of, learner_and_samples

from pansr_core.checkpoints.published import RESNET_50, SWIN_L
from pansr_core.errors import PansrError
from pansr_core.model.architectures import build_network
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.simulation.scenarios import HARBOUR
from pansr_core.training.optimiser import rate_factor
from pansr_core.training.recipe import Optimiser
from pansr_core.training.recipe_files import load_recipe

RECIPES = Path(__file__).parents[2] / "config" / "train"


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_loads_by_path_and_by_name_and_takes_a_length(path):
    start = "lite" if "finetune" in path.stem else None
    recipe = load_recipe(path, ["steps=7"], start)
    assert recipe.steps == 7
    for name in (path.stem, path.relative_to(RECIPES.parents[1])):
        assert load_recipe(Path(name), ["steps=7"], start) == recipe


@pytest.mark.parametrize("data", ["lars", "cityscapes"])
@pytest.mark.parametrize(("name", "card"), [("r50", RESNET_50), ("swin_l", SWIN_L)])
def test_bundled_recipes_describe_the_published_networks(data, name, card):
    recipe = load_recipe(Path(f"{data}_{name}"), [])
    assert recipe.network == card.network
    assert (recipe.batch_size, bool(recipe.data.copy_paste)) == (
        (8, True) if data == "lars" else (16, False)
    )


@pytest.mark.parametrize(("name", "theirs"), [("s", 61_726_624), ("l", 450_523_232)])
def test_max_deeplab_has_the_authors_parameter_counts(name, theirs):
    with torch.device("meta"):
        network = build_network(load_recipe(Path(f"max_deeplab_{name}"), []).network, 133)
        assert network(torch.empty(2, 3, 64, 96)).mask_features.shape == (2, 128, 16, 24)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(theirs, rel=0.02)


def test_the_published_schedule():
    factors = [rate_factor(step, 1000, Optimiser()) for step in (0, 899, 900, 949, 950)]
    assert factors == pytest.approx([1, 1, 0.1, 0.1, 0.01])


@pytest.mark.parametrize(
    ("override", "named"),
    [
        (
            "optimiser.learnig_rate=1",
            "optimiser: unknown name 'learnig_rate'; did you mean 'learning_rate'",
        ),
        ("losses.pints=1", "losses: unknown name 'pints'; did you mean 'points'"),
        ("network.architecture=maxdeeplab", "did you mean 'max_deeplab'"),
        ("network.queries=topk", "network.queries: Input should be 'object_centric', 'top_k'"),
        ("data.copy_paste.counts=[[3,1]]", "least, most"),
        ("steps=many", "steps: Input should be a valid integer"),
        ("steps", "expected key=value"),
        ("steps.x=1", "expected key=value"),
        ("network.width=63", "multiple"),
        ("name=!!python/name:os.system", "not valid YAML"),
    ],
)
def test_recipe_mistakes_are_named(override, named):
    with pytest.raises(PansrError, match=named):
        load_recipe(RECIPES / "lite.yaml", [override])


def test_a_recipe_inherits_from_its_base_but_not_from_itself(tmp_path):
    (tmp_path / "a.yaml").write_text("base: lite\ndata: {colour: 0.25}")
    (tmp_path / "b.yaml").write_text("base: a.yaml\ndata: {roll_deg: 3}")
    data = load_recipe(tmp_path / "b.yaml", []).data
    assert (data.crop, data.colour, data.roll_deg) == ((384, 512), 0.25, 3)
    named = "base: lite\nnetwork: {architecture: pansr}"
    (tmp_path / "c.yaml").write_text(named)
    assert load_recipe(tmp_path / "c.yaml", []) == load_recipe(Path("lite"), [])
    (tmp_path / "a.yaml").write_text("base: b.yaml")
    with pytest.raises(PansrError, match="its own base"):
        load_recipe(tmp_path / "b.yaml", [])
    with pytest.raises(PansrError, match="no recipe mine/lite"):
        load_recipe(Path("mine/lite.yaml"), [])


@pytest.fixture(scope="module")
def one_step(tmp_path_factory):
    root = data_set(tmp_path_factory.mktemp("data"), frames_of(HARBOUR))

    @functools.cache  # the comparisons share their baselines
    def run(recipe, *overrides):
        train_state, samples = learner_and_samples(recipe, root, *overrides)
        losses = train_state.learn([samples.batch(range(2))])
        # DDP fails on a parameter without a gradient.
        assert all(parameter.grad is not None for parameter in train_state._objective.parameters())
        return losses

    return run


@pytest.mark.parametrize(
    ("base", "override"),
    [
        ("network.queries=object_centric", "network.queries=top_k"),
        ("network.queries=top_k", "network.queries=learned"),
        ("losses.matching=hungarian", "network.masks=strict"),
        ("losses.matching=hungarian", "network.masks=global"),
        ("network.queries=top_k", "losses.matching=hungarian"),
        ("network.queries=top_k", "losses.extra_queries=label_noise"),
        ("network.queries=learned", "losses.conditioned_queries=0"),
    ],
)
def test_each_ablation_trains_and_changes_the_losses(one_step, base, override):
    assert one_step("lite_short", base, override) != one_step("lite_short", base)


@pytest.mark.parametrize(
    "off",
    [
        ["memory_to_pixel"],
        ["memory_to_memory"],
        ["pixel_to_memory"],
        ["pixel_to_pixel"],
        ["memory_to_memory", "pixel_to_memory", "pixel_to_pixel"],
        ["memory_to_pixel", "memory_to_memory", "pixel_to_memory", "pixel_to_pixel"],
    ],
)
def test_max_deeplab_trains_with_attentions_off(one_step, off):
    switches = [f"network.attentions.{name}=false" for name in off]
    assert one_step("max_deeplab_lite", *switches) != one_step("max_deeplab_lite")


def test_masks_are_limited_to_the_box_to_the_grown_box_or_not_at_all():
    box = torch.tensor([0.5, 0.5, 0.41, 0.05])
    is_limited = torch.tensor(True)
    found = {
        m: mask_windows(box, is_limited, 101, 101, m).tolist()
        for m in ("strict", "relaxed", "global")
    }
    assert found == {
        "strict": [30, 48, 71, 53],
        "relaxed": [28, 47, 73, 54],
        "global": [0, 0, 101, 101],
    }
