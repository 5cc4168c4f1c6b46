"""MaX-DeepLab's attentions, losses and merge against small cases worked out by loops or by hand."""

import itertools
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from pansr_core.model.architectures import merge
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.max_deeplab.axial_attention import AxialAttention, AxisAttention
from pansr_core.model.max_deeplab.config import Attentions, MaXDeepLabConfig
from pansr_core.model.max_deeplab.dual_path import DualPath
from pansr_core.model.max_deeplab.network import MaXDeepLab
from pansr_core.structures.classes import BOAT, BUOY, LARS_CLASSES, SKY, VOID_CLASS, WATER
from pansr_core.training.max_deeplab.losses import match
from pansr_core.training.max_deeplab.objective import LossWeights, MaXDeepLabObjective
from pansr_core.training.targets import IGNORED, TargetList, pad_targets


@torch.no_grad()
def test_axis_attention_is_the_papers_sum_over_places():
    torch.manual_seed(0)
    attention = AxisAttention(3, width=8, heads=2, reach=2)
    line = torch.randn(5, 3)
    expected = torch.zeros(5, 2, 4)
    for o, head in itertools.product(range(5), range(2)):
        logits = []
        terms = []
        for p in range(5):
            query = attention.inputs(line[o])[8 * head :][:2]
            key, value = attention.inputs(line[p])[8 * head :][2:8].split([2, 4])
            r_q, r_k, r_v = attention.positions.weight[2 + max(-2, min(2, p - o))].split([2, 2, 4])
            logits.append((query @ key + query @ r_q + key @ r_k) / math.sqrt(2))
            terms.append(value + r_v)
        expected[o, head] = torch.stack(logits).softmax(0) @ torch.stack(terms)
    torch.testing.assert_close(attention(line[None])[0], attention.norm(expected.flatten(1)))


@torch.no_grad()
def test_axial_attention_runs_down_the_columns_and_then_along_the_rows():
    attention = AxialAttention(8, heads=2, reach=9)
    maps = torch.randn(2, 8, 3, 4)
    down, across = attention.axes
    columns = torch.stack([down(maps[..., x].mT) for x in range(4)], dim=2)
    rows = torch.stack([across(columns[:, y]) for y in range(3)], dim=1)
    torch.testing.assert_close(attention(maps), rows.permute(0, 3, 1, 2))


def dual_path(**switches):
    torch.manual_seed(0)
    config = MaXDeepLabConfig(
        memory_width=8, heads=2, hidden_width=4, attentions=Attentions(**switches)
    )
    return DualPath(config, pixel_width=6).eval()


@torch.no_grad()
def test_the_memory_has_one_softmax_over_pixels_and_itself():
    block = dual_path()
    maps = torch.randn(1, 6, 2, 2)
    memory = torch.randn(1, 3, 8)
    sides = {"pixel": maps[0].flatten(1).T, "memory": memory[0]}
    # [token, head, (2 of query, 2 of key, 4 of value)]
    projected = {
        side: block.paths[side].inputs(tokens).view(-1, 2, 8) for side, tokens in sides.items()
    }

    def updated(side, sources):
        attended = torch.zeros(len(sides[side]), 2, 4)
        for token, head in itertools.product(range(len(attended)), range(2)):
            others = [other[head] for source in sources for other in projected[source]]
            weights = [math.exp(projected[side][token, head, :2] @ o[2:4] / 2**0.5) for o in others]
            attended[token, head] = sum(
                w * o[4:] for w, o in zip(weights, others, strict=True)
            ) / sum(weights)
        return sides[side] + block.paths[side].output(attended.flatten(1))

    new_maps, new_memory = block(maps, memory)
    expected = updated("memory", ["pixel", "memory"])
    expected += block.feed_forward(block.feed_forward_norm(expected))
    torch.testing.assert_close(new_memory[0], expected)
    torch.testing.assert_close(new_maps[0].flatten(1).T, updated("pixel", ["memory"]))


@pytest.mark.parametrize("switches", [*itertools.product([False, True], repeat=3)])
def test_each_switch_cuts_its_own_flow_of_information(switches):
    names = ("memory_to_pixel", "memory_to_memory", "pixel_to_memory")
    block = dual_path(**dict(zip(names, switches, strict=True)))
    inputs = torch.randn(1, 6, 2, 2), torch.randn(1, 3, 8)
    (_, pixels_by_memory), (memory_by_pixels, memory_by_memory) = (
        torch.autograd.functional.jacobian(block, inputs)
    )
    flows = memory_by_pixels, memory_by_memory[0, 0, :, 0, 1], pixels_by_memory
    assert tuple(bool(flow.any()) for flow in flows) == switches


@settings(max_examples=30)
@given(st.integers(0, 2**31), st.integers(0, 5))
def test_matching_has_the_greatest_total_of_all_assignments(seed, targets):
    similarity = torch.rand(1, 3, 5, generator=torch.Generator().manual_seed(seed))
    pairs = match(similarity, torch.arange(5)[None] < targets)[0]
    table = F.pad(similarity[0, :, :targets], (0, 3))
    best = max(
        table[range(3), list(c)].sum() for c in itertools.permutations(range(targets + 3), 3)
    )
    assert pairs.sum() == min(3, targets) and pairs.sum(0).max() <= 1 and pairs.sum(1).max() <= 1
    assert (similarity[0] * pairs).sum() == pytest.approx(float(best))


def test_the_four_losses_of_a_case_worked_by_hand():
    """Three slots and four cells: two of target A, one of target B, and one void."""
    stages = [{"stride": 4, "width": 8, "blocks": 1, "dual_path": True}]
    config = MaXDeepLabConfig(backbone=None, stages=stages, slots=3)
    objective = MaXDeepLabObjective(MaXDeepLab(config, classes=2), LossWeights(), False)
    index = torch.tensor([[[1, 1, 2, IGNORED]]]).repeat_interleave(4, 1).repeat_interleave(4, 2)
    wanted = pad_targets(
        [TargetList(np.array([1, 2]), np.array([1, 2]), np.zeros((2, 4)), np.ones(2))]
    )
    # Each cell's embedding is a unit vector of its own, so these are the slots' masks.
    masks = torch.tensor([[0.1, 0.2, 0.7, 0.9], [0.8, 0.6, 0.1, 0.05], [0.1, 0.2, 0.2, 0.05]])
    class_logits = torch.tensor([[0.2, 0.3, 0.5], [0.3, 0.6, 0.1], [0.9, 0.05, 0.05]]).log()
    class_logits.requires_grad_()
    prediction = Prediction(
        class_logits[None], None, masks.log()[None], torch.eye(4)[None, :, None], None
    )
    semantic = torch.tensor([[0.2, 0.2, 0.2, 0.9], [0.5, 0.4, 0.1, 0.05], [0.3, 0.4, 0.7, 0.05]])
    losses = objective.losses(
        (prediction, semantic.log()[None, :, None]), index, wanted, np.ones(1)
    )

    log = math.log
    dice_a = 2 * 1.4 / (1.5 + 2)
    dice_b = 2 * 0.7 / (1.0 + 1)
    matched = -dice_a * log(0.6) + 0.6 * (1 - dice_a) - dice_b * log(0.5) + 0.5 * (1 - dice_b)
    to_own_mean = [0.5**0.5, 0.5**0.5, 1]  # and 0 to the other mask's
    expected = {
        "pq_style": 3 * (0.75 * matched - 0.25 * log(0.9)) / 3,
        "discrimination": sum(log(1 + math.exp(-cosine / 0.3)) for cosine in to_own_mean) / 3,
        "mask_id": -0.3 * (log(0.8) + log(0.6) + log(0.7)) / 3,
        "semantic": -(log(0.5) + log(0.4) + log(0.7)) / 3,
    }
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, abs=1e-4)
    losses["pq_style"].backward()  # p weighs the mask term as a constant, so only -log p pulls
    assert class_logits.grad[1].tolist() == pytest.approx(
        [0.75 * dice_a * share for share in (0.3, 0.6 - 1, 0.1)], abs=1e-4
    )


def merged(*slots, size=(64, 64), **limits):
    """Each is (class or None, probability, left, top, right, bottom); later ones lie on top."""
    probabilities = torch.zeros(len(slots), 12)
    logits = torch.full((len(slots), 16, 16), -9.0)
    for number, (category, probability, left, top, right, bottom) in enumerate(slots):
        probabilities[number] = (1 - probability) / 11
        probabilities[number, LARS_CLASSES.index(category) + 1 if category else 0] = probability
        logits[:, top // 4 : bottom // 4, left // 4 : right // 4] = -9
        logits[number, top // 4 : bottom // 4, left // 4 : right // 4] = 9
    fields = (probabilities.log()[None], None, torch.eye(len(slots))[None], logits[None])
    rules = MergeRules(LARS_CLASSES, MaXDeepLabConfig(**limits), min_confidence=0.7)
    return merge(Prediction(*fields, torch.tensor(0.0)), rules, (64, 64), size)


SEA = (WATER, 0.9, 0, 0, 64, 64)


def test_a_thing_gets_its_box_from_its_mask_and_stuff_slots_join():
    result = merged(SEA, (WATER, 0.8, 0, 48, 64, 64), (BOAT, 0.75, 16, 8, 48, 24), size=(128, 64))
    (boat,) = result.obstacles
    assert (boat.segment_id, boat.category, boat.box_xyxy) == (1000, BOAT, (16, 16, 48, 48))
    assert boat.confidence == pytest.approx(0.75) and boat.waterline_xy == (32, 47)
    assert boat.area_px == (result.panoptic == 1000).sum() > 0.97 * 32 * 32
    assert set(np.unique(result.semantic)) == {WATER.id, BOAT.id}  # and no void seam


@pytest.mark.parametrize(
    ("slot", "limits"),
    [
        ((BUOY, 0.69), {}),
        ((SKY, 0.69), {}),
        ((None, 0.9), {}),
        ((BUOY, 0.9), {"least_thing_area": 641**2 / 15}),
        ((SKY, 0.9), {"least_stuff_area": 641**2 / 15}),
    ],
)
def test_a_doubtful_or_small_slot_becomes_void_never_water(slot, limits):
    result = merged(SEA, (*slot, 16, 16, 32, 32), **limits)
    assert not result.obstacles and (result.semantic[18:30, 18:30] == VOID_CLASS).all()
    assert result.semantic[50, 50] == WATER.id


def test_a_pixel_that_no_slot_is_sure_of_is_void():
    slots = [(category, 0.9, 0, 0, 0, 0) for category in (WATER, SKY, BOAT)]
    assert (merged(*slots).semantic == VOID_CLASS).all()


@settings(max_examples=15)
@given(st.integers(0, 2**31))
def test_the_merge_agrees_with_a_softmax_at_full_size(seed):
    torch.manual_seed(seed)
    logits = F.interpolate(6 * torch.randn(1, 8, 4, 5), (24, 32), mode="bicubic")
    class_logits = 20 * torch.eye(12)[None, 1:9]
    prediction = Prediction(class_logits, None, torch.eye(8)[None], logits, torch.tensor(0.0))
    rules = MergeRules(LARS_CLASSES, MaXDeepLabConfig(least_thing_area=0))
    best, slots = F.interpolate(logits, scale_factor=4, mode="bilinear")[0].softmax(0).max(0)
    expected = np.where(best > 0.4, np.array([c.id for c in LARS_CLASSES])[slots], VOID_CLASS)
    assert (merge(prediction, rules, (96, 128), (96, 128)).semantic == expected).mean() > 0.98
