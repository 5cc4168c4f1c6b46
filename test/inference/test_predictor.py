"""The Python interface, with the bundled model."""

import numpy as np
import pytest
import torch
from PIL import Image

from pansr_core import Predictor
from pansr_core.checkpoints.locate import LITE
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.data.split import Split
from pansr_core.errors import PansrError
from pansr_core.evaluation.panoptic_quality import PanopticQuality
from pansr_core.inference.resize import input_size, network_input
from pansr_core.model.inputs import normalise_and_pad
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.model.pansr.network import PanSR
from pansr_core.simulation.scenarios import random_frame
from pansr_core.structures.classes import LARS_CLASSES
from pansr_core.structures.labels import labels_of


def quality_of(predictor, frames):
    quality = PanopticQuality(LARS_CLASSES)
    for rgb, truth in frames:
        quality.add(truth, labels_of(predictor(rgb)))
    return quality.summary()


def test_lite_finds_water_shore_and_things_in_new_scenes(lite):
    quality = quality_of(lite, map(random_frame, range(12)))
    assert quality["PQ_st"] > 75 and quality["aPQ_th"] > 40


def test_lite_has_the_accuracy_on_its_card(lite, shared_data):
    split = Split(shared_data / "mastr_panoptic" / "val")
    quality = quality_of(lite, (split[number] for number in range(len(split))))
    assert lite.card.accuracy == pytest.approx({n: quality[n] for n in lite.card.accuracy}, abs=0.5)
    assert quality["PQ_st"] >= 85 and quality["aPQ_th"] >= 20


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((1080, 1920), (1024, 1820)),
        ((958, 1278), (1024, 1366)),
        ((3000, 500), (2048, 341)),
        ((1, 9000), (1, 2048)),
    ],
)
def test_input_size(size, expected):
    assert input_size(*size, 1024) == expected


@pytest.mark.parametrize("size", [(211, 300), (700, 933)])
def test_resizing_is_pillows(harbour, size):
    expected = np.array(Image.fromarray(harbour.rgb).resize(size[::-1], Image.Resampling.BILINEAR))
    expected = normalise_and_pad(torch.from_numpy(expected).permute(2, 0, 1)[None])
    one_level = 1.01 / 57.12
    torch.testing.assert_close(
        network_input(torch.from_numpy(harbour.rgb), size), expected, atol=one_level, rtol=0
    )


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (900, 200), (3, 5000), (2160, 3840)])
def test_any_shape_gives_labels_of_that_shape(lite, harbour, size):
    assert lite(np.array(Image.fromarray(harbour.rgb).resize(size[::-1]))).semantic.shape == size


def test_views_and_read_only_arrays_give_the_same_result(lite, harbour):
    view = harbour.rgb[..., ::-1].copy()[..., ::-1]
    view.flags.writeable = False
    np.testing.assert_array_equal(lite(view).panoptic, lite(harbour.rgb).panoptic)


def test_only_auto_on_the_cpu_is_an_unnamed_lite(lite):
    assert Predictor.load("auto", "cpu", precision="plain").is_unnamed_lite
    assert not lite.is_unnamed_lite


def test_misuse_is_named(lite):
    for picture in (np.zeros((9, 9)), np.zeros((9, 9, 3)), np.zeros((9, 9, 4), np.uint8), "a.jpg"):
        with pytest.raises(PansrError, match="uint8 RGB"):
            lite(picture)
    for arguments, named in [
        ({"device": "gpu"}, "unknown device"),
        ({"device": "cuda:99"}, "not available"),
        ({"short_side": 0}, "short side"),
        ({"device": "cpu", "precision": "float16"}, "needs a CUDA device"),
    ]:
        with pytest.raises(PansrError, match=named):
            Predictor.load("lite", **arguments)


@pytest.mark.parametrize("stride", [4, 8, 16])
def test_other_shapes_of_network_run(stride):
    config = PanSRConfig(
        backbone="resnet10t", width=24, heads=3, points=1, hidden_width=8, norm_groups=2,
        encoder_layers=1, encoder_stride=stride, tower_width=4, proposals=7, stuff_queries=2,
    )  # fmt: skip
    prediction = PanSR(config, classes=3)(torch.randn(2, 3, 64, 96))
    shapes = [(2, 9, 4), (2, 9, 4), (2, 9, 24), (2, 24, 16, 24), ()]
    assert [tuple(field.shape) for field in prediction] == shapes


@torch.no_grad()
def test_the_network_is_one_graph_of_fixed_shapes(harbour):
    network = load_checkpoint(LITE).network
    images = network_input(torch.from_numpy(harbour.rgb), (96, 128))
    exported = torch.export.export(network, (torch.zeros_like(images),))  # fails on a host read
    assert not exported.range_constraints  # no size depends on the data
    torch.testing.assert_close(
        exported.module()(images)[:4], network(images)[:4], atol=2e-3, rtol=1e-3
    )
