"""Whatever backbone trains also loads, and runs on the fast path."""

import pytest
import torch

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.store import load_checkpoint, save_checkpoint
from pansr_core.inference.folding import fold_norms
from pansr_core.model.architectures import build_network
from pansr_core.model.pansr.config import PanSRConfig
from pansr_core.structures.classes import LARS_CLASSES

BACKBONES = [
    "resnetblur18",  # blur filters that are not saved
    "tf_mobilenetv3_small_minimal_100",  # padding that depends on the size
    "repghostnet_050",  # a batch norm beside a convolution
    "mobileone_s0",  # parallel branches
    "regnetx_002",
    "convnext_atto",  # no batch norm
    "test_nfnet",  # standardised weights
]


@torch.no_grad()
def check_backbone(backbone, folder):
    torch.manual_seed(0)
    config = PanSRConfig(
        backbone=backbone, width=8, heads=1, points=1, hidden_width=8, norm_groups=2,
        encoder_layers=1, tower_width=2, tower_depth=1, proposals=4, decoder_layers=1,
    )  # fmt: skip
    card = ModelCard(name=backbone, network=config, classes=LARS_CLASSES, short_side=64)
    trained = build_network(config, len(LARS_CLASSES))
    images = torch.randn(2, 3, 64, 96)
    trained(images)  # moves the batch norms' statistics
    expected = trained.eval()(images).mask_features
    save_checkpoint(Checkpoint(card, trained), folder / "model.safetensors")

    loaded = load_checkpoint(folder / "model.safetensors").network
    torch.testing.assert_close(loaded(images).mask_features, expected, atol=0, rtol=0)
    fold_norms(loaded)
    torch.testing.assert_close(loaded(images).mask_features, expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_saved_network_loads_and_folds_to_the_same_function(backbone, tmp_path):
    check_backbone(backbone, tmp_path)


class Branches(torch.nn.Module):
    """Only the last convolution's output goes to its norm alone."""

    def __init__(self):
        super().__init__()
        self.convs = torch.nn.ModuleList(torch.nn.Conv2d(3, 3, 1) for _ in range(3))
        self.norms = torch.nn.ModuleList(torch.nn.BatchNorm2d(3) for _ in range(3))

    def forward(self, maps):
        maps = self.convs[0](maps)
        maps = maps + self.norms[0](maps)
        maps = self.norms[1](self.convs[1](maps).relu_())
        return self.norms[2](self.convs[2](maps))


@torch.no_grad()
def test_a_norm_is_folded_only_where_nothing_else_reads_its_input():
    network = Branches()
    images = torch.randn(2, 3, 8, 8)
    network(9 * images)
    expected = network.eval()(images)
    fold_norms(network)
    torch.testing.assert_close(network(images), expected)
    assert [isinstance(norm, torch.nn.Identity) for norm in network.norms] == [False, False, True]
