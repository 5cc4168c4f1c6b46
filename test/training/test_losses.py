"""Matching and losses against the authors' figures, and the rules that those do not cover."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from seeded import PARITY
from torchvision.ops import box_convert, box_iou, generalized_box_iou

from pansr_core.kernels.levels import flatten_levels, sizes_of
from pansr_core.model.pansr.config import STRIDES
from pansr_core.model.pansr.proposals import ProposalMaps
from pansr_core.structures.classes import BOAT, LARS_CLASSES, WATER
from pansr_core.structures.labels import Labels, Segment
from pansr_core.training.pansr.boxes import overlaps
from pansr_core.training.pansr.extra_queries import draw_conditioning, visibility
from pansr_core.training.pansr.loss_config import Losses
from pansr_core.training.pansr.matching import REFINEMENTS, Predictions, match
from pansr_core.training.pansr.points import draw_points, sample_maps, sample_targets
from pansr_core.training.pansr.prediction_losses import class_and_box_losses, mask_losses
from pansr_core.training.pansr.proposal_losses import proposal_losses, proposal_targets
from pansr_core.training.targets import IGNORED, make_targets, pad_targets

VECTORS = np.load(PARITY / "losses.npz")
SEGMENTS = tuple(
    Segment(number, LARS_CLASSES[logit - 1].id)
    for number, logit in enumerate(VECTORS["segment_classes"], 1)
)
LABELS = Labels(VECTORS["segment_ids"].astype(np.uint16), SEGMENTS)
TARGETS = make_targets(LABELS, LARS_CLASSES, len(SEGMENTS))


def tensor(name):
    return torch.from_numpy(VECTORS[name]).float()


def losses_of(kind, targets=TARGETS, features=None, seed=0, matching="proposal_aware"):
    """The matches, and the losses divided by the number of targets."""
    queries = slice(3) if kind == "stuff" else slice(3, None)
    logits, boxes = (tensor(name)[None, None, queries] for name in ("class_logits", "boxes"))
    used = torch.ones(1, logits.shape[2], dtype=torch.bool)
    embeddings = torch.eye(12)[None, None, queries]
    predictions = Predictions(logits, embeddings, used, None if kind == "stuff" else boxes)
    wanted = pad_targets([targets.stuff if kind == "stuff" else targets.things])
    features = tensor("mask_logits")[None] if features is None else features
    index = torch.from_numpy(targets.indices)[None]
    points = draw_points(12544, [np.random.default_rng(seed)])
    (matches,) = match([(predictions, wanted)], features, index, points[0], REFINEMENTS[matching])
    losses = class_and_box_losses(predictions, wanted, matches, index)
    losses |= mask_losses(predictions, wanted, matches, features, index, points)
    return matches, {name: loss / wanted.numbers.size for name, loss in losses.items()}


def test_target_boxes():
    boxes = np.vstack([TARGETS.stuff.boxes, TARGETS.things.boxes])
    np.testing.assert_allclose(boxes, VECTORS["target_boxes"], atol=1e-7)


def test_proposal_losses():
    levels = {
        name: [tensor(f"{name}_s{stride}")[None] for stride in STRIDES]
        for name in ("center", "objectness", "regression")
    }
    centre, objectness, regression = map(flatten_levels, levels.values())
    maps = ProposalMaps(sizes_of(levels["center"]), centre[..., 0], objectness[..., 0], regression)
    targets, counts = proposal_targets(TARGETS, STRIDES)
    # The authors sum over a GPU's two pictures, of which this is one.
    losses = proposal_losses(maps, torch.from_numpy(targets)[None], 2, counts, Losses())
    for ours, name in zip(losses.values(), levels, strict=True):
        theirs = [VECTORS[f"loss_{name}_s{stride}"] for stride in STRIDES]
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("kind", ["stuff", "thing"])
def test_matches_and_prediction_losses(kind):
    draws = [losses_of(kind, seed=seed) for seed in range(30)]
    if kind == "thing":
        for matches, _ in draws:
            pairs = np.column_stack([matches.queries + 3, matches.targets + 2])
            assert pairs.tolist() == VECTORS["thing_matches"].tolist()
    names = {name.removeprefix(f"loss_{kind}_") for name in VECTORS if f"loss_{kind}_" in name}
    assert names == set(draws[0][1])
    for name in names:
        tolerance = {"mask_bce": 0.02, "mask_dice": 0.02, "box_giou": 0.003}.get(name, 1e-5)
        mean = np.mean([losses[name] for _, losses in draws])
        assert mean == pytest.approx(VECTORS[f"loss_{kind}_{name}"], rel=tolerance), name


def test_plain_matching_gives_each_thing_exactly_one_query():
    matches, _ = losses_of("thing", matching="hungarian")
    assert sorted(matches.targets) == list(range(6)) != sorted(losses_of("thing")[0].targets)


def test_void_and_crowds_teach_nothing():
    index = LABELS.indices.copy()
    index[200:, :128] = 0
    index[200:, 128:200] = len(SEGMENTS) + 1
    labels = Labels(index, (*SEGMENTS, Segment(99, BOAT.id, is_crowd=True)))
    targets = make_targets(labels, LARS_CLASSES, 99)
    assert len(targets.things.numbers) == 6 and (targets.indices[200:, :200] == IGNORED).all()
    features = tensor("mask_logits")[None].requires_grad_()
    sum(losses_of("stuff", targets, features)[1].values()).backward()
    assert features.grad[..., :49, :].any() and not features.grad[..., 51:, :49].any()


def test_a_picture_that_outlines_only_its_boats_teaches_that_the_rest_are_no_boats():
    index = np.zeros_like(LABELS.indices)
    index[8:24, 8:24] = 1
    targets = make_targets(Labels(index, (Segment(1, BOAT.id),)), LARS_CLASSES, 1)
    wanted = pad_targets([targets.things])
    logits = torch.zeros(1, 1, 2, 1 + len(LARS_CLASSES), requires_grad=True)
    boxes = torch.tensor([[[targets.things.boxes[0].tolist(), [0.7, 0.7, 0.1, 0.1]]]])
    predictions = Predictions(logits, torch.eye(2)[None, None], torch.ones(1, 2).bool(), boxes)
    indices = torch.from_numpy(targets.indices)[None]
    points = draw_points(64, [np.random.default_rng(0)])
    features = torch.zeros(1, 2, 8, 8)
    (matches,) = match(
        [(predictions, wanted)], features, indices, points[0], REFINEMENTS["hungarian"]
    )
    boat_logit = 1 + LARS_CLASSES.index(BOAT)
    is_boat = np.arange(logits.shape[3])[None] == boat_logit
    loss = class_and_box_losses(predictions, wanted, matches, indices, complete_classes=is_boat)
    on_void = torch.autograd.grad(loss["class"], logits)[0][0, 0, 1]
    assert on_void.nonzero().tolist() == [[boat_logit]] and on_void[boat_logit] > 0


def test_pasted_objects_get_no_class_loss():
    matches, losses = losses_of("thing", make_targets(LABELS, LARS_CLASSES, classified=2))
    unmatched = np.setdiff1d(np.arange(9), matches.queries)
    p = tensor("class_logits")[3 + unmatched].sigmoid()
    torch.testing.assert_close(losses["class"], (0.75 * p**2 * -(1 - p).log()).sum() / 6)


@given(st.integers(0, 2**31))
def test_target_samples_equal_bilinear_samples_of_the_masks(seed):
    random = torch.Generator().manual_seed(seed)
    index = torch.randint(-1, 3, (2, 5, 7), generator=random, dtype=torch.int16)
    points = torch.rand(2, 50, 2, generator=random)
    shares, is_ignored = sample_targets(index, torch.arange(2)[:, None], torch.tensor(2), points)
    masks = torch.stack([index == 2, index == IGNORED], dim=1).float()
    expected = sample_maps(masks, points)
    torch.testing.assert_close(shares, expected[:, 0])
    assert is_ignored[expected[:, 1] > 1e-5].all() and not is_ignored[expected[:, 1] == 0].any()


@given(st.integers(0, 2**31))
def test_box_overlaps_equal_torchvision(seed):
    boxes = torch.rand(8, 4, generator=torch.Generator().manual_seed(seed)).double() + 0.01
    corners = box_convert(boxes, "cxcywh", "xyxy")
    expected = box_iou(corners, corners), generalized_box_iou(corners, corners)
    torch.testing.assert_close(overlaps(boxes[:, None], boxes), expected)


@pytest.mark.parametrize(("things", "groups", "group_size"), [(0, 0, 0), (7, 14, 7), (30, 4, 25)])
def test_conditioned_queries_start_on_their_objects(things, groups, group_size):
    index = np.ones((256, 256), np.uint16)
    for thing in range(things):
        top = 32 * (thing // 8)
        left = 32 * (thing % 8)
        index[top : top + 16, left : left + 16] = thing + 2
    segments = (Segment(1, WATER.id), *[Segment(2, BOAT.id)] * things)
    targets = make_targets(Labels(index, segments), LARS_CLASSES, 99)
    drawn = draw_conditioning(targets, STRIDES, 100, np.random.default_rng(0))
    used = drawn.groups >= 0
    assert np.bincount(drawn.groups[used]).tolist() == [group_size] * groups
    owner_of_cell = np.concatenate([index[::4, ::4].ravel(), index[::8, ::8].ravel()])
    assert (owner_of_cell[drawn.cells[used]] == drawn.things[used] + 2).all()
    noise = np.abs(drawn.boxes[used] - targets.things.boxes[drawn.things[used]]) * 256 / 16
    assert (noise <= [0.2, 0.2, 0.4, 0.4]).all()


def test_ordinary_queries_never_see_conditioned_ones():
    visible = visibility(torch.tensor([[True, False]]), torch.tensor([[0, 1, 0]]))
    assert visible[0].int().tolist() == [
        [1, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [1, 0, 1, 0, 1],
        [1, 0, 0, 1, 0],
        [1, 0, 1, 0, 1],
    ]
