"""The network and the merge against outputs of the authors' own implementation."""

import functools
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from seeded import PARITY

from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.inference.engines import working_copy
from pansr_core.inference.folding import fold_norms
from pansr_core.kernels.dispatch import plain
from pansr_core.kernels.levels import split_levels
from pansr_core.kernels.ownership import OUTSIDE_LOGIT, limit_to_windows
from pansr_core.model.architectures import merge
from pansr_core.model.contract import MergeRules, Prediction
from pansr_core.model.inputs import normalise_and_pad
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.masks import mask_windows
from pansr_core.structures.classes import LARS_CLASSES, VOID_SEGMENT

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
every_path = pytest.mark.parametrize(
    ("path", "device"), [(plain, "cpu")] + [(nullcontext, device) for device in DEVICES]
)


def assert_close(ours, theirs, name, tolerance=2e-4):
    ours = ours.float().cpu().numpy()
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=tolerance, err_msg=name)


def assert_same_segments(segmentation, vectors):
    """Their ids count from 1 in query order, stuff included; ours keep only the things' order."""
    classes = [LARS_CLASSES[index - 1] for index in vectors["segment_classes"]]
    things = [obstacle for obstacle in segmentation.obstacles if obstacle.segment_id]
    assert [thing.category for thing in things] == [c for c in classes if c.is_thing]
    thing_ids = (thing.segment_id for thing in things)
    labels = np.array([VOID_SEGMENT] + [next(thing_ids) if c.is_thing else c.id for c in classes])
    assert set(np.unique(segmentation.panoptic)) - {VOID_SEGMENT} == set(labels[1:])
    assert (segmentation.panoptic == labels[vectors["segment_ids"]]).mean() >= 0.999


def dense_maps(network, backbone_maps, encoding):
    maps = {"mask_features": encoding.mask_features}
    pyramids = {
        "backbone": ((4, 8, 16, 32), backbone_maps),
        "pyramid": (network.config.encoder_strides, split_levels(encoding.memory, encoding.sizes)),
    }
    sizes, centre, objectness, regression = encoding.proposal_maps
    heads = {"center": centre[..., None], "objectness": objectness[..., None]}
    for name, cells in {**heads, "regression": regression}.items():
        pyramids[name] = (network.config.proposal_strides, split_levels(cells, sizes))
    for name, (strides, levels) in pyramids.items():
        maps |= {f"{name}_s{stride}": level for stride, level in zip(strides, levels, strict=True)}
    return maps


@pytest.fixture(scope="module")
def seeded_network(seeded_file):
    return functools.cache(lambda model: load_checkpoint(seeded_file(model)).network)


@every_path
@pytest.mark.parametrize("case", ["resnet50_crowded", "resnet50_sparse", "swin_l"])
@torch.no_grad()
def test_network(case, path, device, seeded_network, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    vectors = np.load(PARITY / f"{case}.npz")
    network = working_copy(seeded_network("swin_l" if case == "swin_l" else "resnet50"), device)
    if path is not plain:
        fold_norms(network)
    images = normalise_and_pad(torch.from_numpy(vectors["image"]).permute(2, 0, 1)[None].to(device))
    backbone_maps = []
    network.backbone.register_forward_hook(lambda _, __, output: backbone_maps.extend(output))
    with path():
        encoding = network.encode(images)
        maps = dense_maps(network, backbone_maps, encoding)
        monkeypatch.setattr(network, "encode", lambda _: encoding)
        prediction = network(images)
        sizes = vectors["image"].shape[:2], tuple(vectors["output_size"])
        segmentation = merge(
            prediction, MergeRules(LARS_CLASSES, PanSRConfig(stuff_queries=50)), *sizes
        )

    assert set(maps) == {n for n in vectors if n.split("_s")[-1].isdigit() or n == "mask_features"}
    for name, (level,) in maps.items():
        channels, height, width = level.shape
        thinned = level[:: max(1, channels // 8), :: max(1, height // 12), :: max(1, width // 12)]
        assert_close(thinned, vectors[name], name)

    content, boxes, scores, levels = (field[0].cpu() for field in encoding.proposals)
    count = len(vectors["proposal_boxes"])
    assert (levels >= 0).sum() == count
    # Some scores differ by only 1e-6, so the order may too: pair proposals by box.
    order = torch.cdist(torch.from_numpy(vectors["proposal_boxes"]), boxes[:count], p=1).argmin(1)
    assert len(set(order.tolist())) == count
    assert_close(boxes[order], vectors["proposal_boxes"], "proposal boxes")
    assert_close(scores[order], vectors["proposal_scores"], "proposal scores")
    assert_close(content[order, ::8], vectors["proposal_content"], "proposal content")
    assert (4 * 2 ** levels[order]).tolist() == vectors["proposal_strides"].tolist()

    order = torch.cat([torch.arange(50), 50 + order])
    class_logits, boxes, embeddings, features = (field[0].cpu() for field in prediction[:4])
    assert_close(class_logits[order], vectors["class_logits"][: 50 + count], "class logits")
    assert_close(boxes[order], vectors["boxes"][: 50 + count], "boxes")

    real = vectors["mask_queries"] < 50 + count
    queries = order[vectors["mask_queries"][real]]
    theirs = vectors["mask_logits"][real]
    windows = mask_windows(boxes[queries], queries >= 50, *features.shape[1:], "relaxed")
    ours = limit_to_windows(torch.einsum("qd,dhw->qhw", embeddings[queries], features), windows)
    agree = (ours == OUTSIDE_LOGIT).numpy() == (theirs == OUTSIDE_LOGIT)
    assert agree.mean() > 0.999  # the authors round the cells' positions to half precision
    assert_close(ours[agree], theirs[agree], "mask logits", tolerance=1e-2)
    assert_same_segments(segmentation, vectors)


@every_path
@pytest.mark.parametrize("case", ["merge_upscaled", "merge_downscaled", "merge_rules"])
def test_merge(case, path, device):
    vectors = np.load(PARITY / f"{case}.npz")
    class_logits, boxes, mask_logits = (
        torch.from_numpy(vectors[name])[None].float().to(device)
        for name in ("class_logits", "boxes", "mask_logits")
    )
    embeddings = torch.eye(boxes.shape[1], device=device)[None]
    prediction = Prediction(class_logits, boxes, embeddings, mask_logits, boxes.sum())
    rules = MergeRules(LARS_CLASSES, PanSRConfig(stuff_queries=int(vectors["stuff_queries"])))
    with path():
        result = merge(
            prediction, rules, tuple(vectors["input_size"]), tuple(vectors["output_size"])
        )
    assert_same_segments(result, vectors)
