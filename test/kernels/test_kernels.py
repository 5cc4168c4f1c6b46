"""Every tuned kernel against its plain definition. Without a GPU, Triton's are interpreted."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from pansr_core.kernels import deformable, mask_candidates, norms, ownership, voting
from pansr_core.kernels.dispatch import HAS_TRITON, plain
from pansr_core.kernels.levels import cell_counts
from pansr_core.kernels.linear import mlp
from pansr_core.kernels.peaks import neighbourhood_max
from pansr_core.kernels.winograd import winograd

TRITON_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
seeds = st.integers(0, 2**31)


# Patched for one test at a time; Hypothesis refuses the function scope.
@pytest.fixture(scope="class", params=["cpu", "triton"])
def device(request):
    if request.param == "cpu":
        yield "cpu"
        return
    if not HAS_TRITON:
        pytest.skip("Triton is not installed")
    with pytest.MonkeyPatch.context() as patch:
        for module in (deformable, norms, ownership, voting):
            patch.setattr(module, "triton_runs", lambda _: True)
        yield TRITON_DEVICE


@pytest.mark.parametrize(("reference", "channels", "points"), [(2, 32, 4), (4, 12, 3)])
def test_deformable_sampling_and_its_gradients(device, reference, channels, points):
    torch.manual_seed(0)
    sizes = ((7, 9), (4, 5), (1, 2))
    batch = 2
    queries = 37
    heads = 2
    inputs = [
        torch.randn(batch, sum(cell_counts(sizes)), heads, channels),
        torch.rand(batch, queries, reference),
        3 * torch.randn(batch, queries, heads, len(sizes), points, 2),  # many fall outside
        torch.randn(batch, queries, heads, len(sizes) * points),
    ]
    inputs[2][0, 0] = 1e12
    inputs = [tensor.to(device).requires_grad_() for tensor in inputs]
    upstream = torch.randn(batch, queries, heads * channels, device=device)

    def results():
        output = deformable.deformable_sample(inputs[0], sizes, *inputs[1:])
        with torch.no_grad():
            inferred = deformable.deformable_sample(inputs[0], sizes, *inputs[1:])
        return inferred, output, *torch.autograd.grad(output, inputs, upstream)

    with plain():
        expected = results()
    torch.testing.assert_close(results(), expected, atol=2e-4, rtol=1e-4)


@torch.no_grad()
def test_deformable_sampling_of_a_case_worked_by_hand(device):
    values = torch.tensor([1.0, 2, 3, 4], device=device).view(1, 4, 1, 1)
    centre = torch.tensor([[[0.5, 0.5]]], device=device)
    # The middle of all four cells, and the left edge of the first, of which half is outside.
    offsets = torch.tensor([[0, 0], [-1, -0.5]], device=device).view(1, 1, 1, 1, 2, 2)
    logits = torch.tensor([3.0, 1], device=device).log().view(1, 1, 1, 2)
    output = deformable.deformable_sample(values, ((2, 2),), centre, offsets, logits)
    assert output.item() == pytest.approx(0.75 * 2.5 + 0.25 * 0.5)


@pytest.mark.parametrize(("channels", "groups"), [(256, 32), (24, 4)])
@torch.no_grad()
def test_norms(device, channels, groups):
    torch.manual_seed(0)
    group = nn.GroupNorm(groups, channels).to(device)
    layer = nn.LayerNorm(channels).to(device)
    for parameter in (*group.parameters(), *layer.parameters()):
        parameter.normal_()
    maps = 2 * torch.randn(2, channels, 5, 11, device=device) + 1
    torch.testing.assert_close(norms.group_norm(maps.clone(), group, False), group(maps))
    torch.testing.assert_close(norms.group_norm(maps.clone(), group, True), group(maps).relu())
    stream, update = torch.randn(2, 3, 7, channels, device=device)
    expected = layer(stream + update)
    torch.testing.assert_close(norms.add_layer_norm(stream, update, layer), expected)
    maps[0, 0, 0, 0] = torch.nan
    assert norms.group_norm(maps, group, True).isnan().any()


def test_nearest_centre(device):
    torch.manual_seed(0)
    sizes = ((15, 20), (5, 5), (2, 2))
    votes, centres = (0.08 * torch.rand(2, count, 2, device=device) for count in (329, 9))
    levels = torch.randint(-1, 2, (2, 9), device=device)
    with plain():
        expected = voting.nearest_centre(votes, sizes, centres, levels)
    assert 0.1 < (expected < 9).float().mean() < 0.9
    assert voting.nearest_centre(votes, sizes, centres, levels).equal(expected)


@settings(max_examples=25)
@given(seed=seeds, height=st.integers(1, 70), width=st.integers(1, 90), count=st.integers(0, 6))
def test_pixel_ownership(device, seed, height, width, count):
    random = np.random.default_rng(seed)
    start = random.integers(0, (10, 6), (count, 2))
    windows = np.hstack([start, np.minimum(start + random.integers(0, 12, (count, 2)), (16, 8))])
    is_thing = random.random(count) < 0.6
    windows[~is_thing & (random.random(count) < 0.8)] = (0, 0, 16, 8)
    features, embeddings = (
        torch.tensor(random.normal(size=shape), dtype=torch.float32, device=device)
        for shape in ((3, 8, 16), (count, 3))
    )
    features[0] += torch.linspace(-9, 9, 8, device=device)[:, None]  # stuff lies in bands
    ranks = np.float32(random.uniform(0.3, 1, count))
    centres = random.integers(width, size=count)
    sizes = (int(random.integers(1, 33)), int(random.integers(33, 65))), (height, width)
    candidates = ownership.MaskCandidates(
        features, embeddings, windows, ranks, is_thing, centres, *sizes
    )
    with plain():
        expected = ownership.assign_pixels(candidates)
    owners, counts = ownership.assign_pixels(candidates)
    assert owners.equal(expected.owners)
    rows = [ownership.MASK_AREA, ownership.AREA, ownership.LOWEST]
    assert counts[rows].tolist() == expected.counts[rows].tolist()
    # Unless some stuff is everywhere, the plain one hands out pixels that no mask reaches.
    if (~is_thing & (windows == (0, 0, 16, 8)).all(1)).any():
        assert counts.tolist() == expected.counts.tolist()


@settings(max_examples=60)
@given(seeds)
def test_pixel_ownership_where_most_rows_are_all_one_stuff(seed):
    """Three wavy bands with gaps and overlaps, then a patch of stuff and a thing."""
    random = np.random.default_rng(seed)
    rows = np.arange(32)[:, None] + random.normal(0, 0.5, (5, 32, 6))
    middles = np.array([4, 15, 27, 10, 20])[:, None, None]
    logits = 3 * (random.uniform(4, 8, (5, 1, 1)) - np.abs(rows - middles))
    windows = np.array([(0, 0, 6, 32)] * 3 + [(1, 2, 4, 12), (2, 14, 5, 26)])
    candidates = mask_candidates.MaskCandidates(
        features=torch.tensor(logits, dtype=torch.float32),
        embeddings=torch.eye(5),
        windows=windows,
        ranks=np.float32(random.uniform(0.3, 1, 5)),
        is_thing=np.arange(5) == 4,
        centre_columns=np.full(5, 9),
        input_size=(int(random.integers(97, 129)), int(random.integers(5, 25))),
        output_size=(int(random.integers(20, 300)), 20),
    )
    with plain():
        expected = ownership.assign_pixels(candidates)
    owners, counts = ownership.assign_pixels(candidates)
    assert owners.equal(expected.owners) and counts.tolist() == expected.counts.tolist()


@given(seeds, st.integers(1, 9), st.integers(1, 9))
@settings(max_examples=20)
@torch.no_grad()
def test_neighbourhood_max(seed, height, width):
    torch.manual_seed(seed)
    maps = torch.randn(2, 1, height, width)
    with plain():
        expected = neighbourhood_max(maps, 5)
    assert neighbourhood_max(maps, 5).equal(expected)


@given(st.integers(0, 16383), st.integers(0, 16383), st.integers(0, 16383))
def test_pixel_keys_can_be_read_back(row, column, centre):
    key = mask_candidates.pixel_key(row, np.array(column), centre)
    assert key < 2**31 and mask_candidates.pixel_of_key(key, np.array(centre)) == (column, row)


@given(seeds, st.integers(1, 40), st.integers(1, 40), st.sampled_from([8, 72]), st.booleans())
@settings(max_examples=20)
@torch.no_grad()
def test_winograd(seed, height, width, outputs, bias):
    torch.manual_seed(seed)
    conv = nn.Conv2d(16, outputs, 3, padding=1, bias=bias)
    maps = torch.randn(2, 16, height, width)
    torch.testing.assert_close(winograd(maps, conv), conv(maps), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_winograd_in_several_strips():
    torch.manual_seed(0)
    conv = nn.Conv2d(256, 256, 3, padding=1)
    maps = torch.randn(2, 256, 25, 400)
    torch.testing.assert_close(winograd(maps, conv), conv(maps), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_perceptron_in_blocks():
    torch.manual_seed(0)
    layers = [nn.Linear(4, 2048), nn.Linear(2048, 3)]
    inputs = torch.randn(2, 700, 4)
    torch.testing.assert_close(mlp(inputs, layers), layers[1](layers[0](inputs).relu()))
