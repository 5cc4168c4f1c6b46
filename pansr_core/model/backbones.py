"""Backbones: a picture in, feature maps at strides 4, 8, 16 and 32 out."""

import timm
from torch import nn

from pansr_core.errors import PansrError
from pansr_core.model.swin import SwinLarge

STRIDES = (4, 8, 16, 32)
_CONTAINERS = (nn.ModuleList, nn.Sequential)


def build_backbone(name: str, pretrained: bool, levels: int = 4) -> tuple[nn.Module, list[int]]:
    """`swin_large` or a convolutional timm model, with the channels of its first `levels` maps."""
    if name == "swin_large" and levels == len(STRIDES):
        swin = SwinLarge()
        if pretrained:
            swin.load_imagenet_weights()
        return swin, swin.channels
    # A checkpoint chooses this name, and timm would follow a prefix such as "hf-hub:".
    if ":" in name or not timm.is_model(name):
        raise PansrError(f"unknown backbone '{name}': use swin_large or a timm model's name")
    backbone = timm.create_model(
        name, pretrained=pretrained, features_only=True, out_indices=(-4, -3, -2, -1)[:levels]
    )
    info = backbone.feature_info
    if tuple(info.reduction()) != STRIDES[:levels]:  # type: ignore[operator, union-attr]
        raise PansrError(f"backbone '{name}' has no feature maps at strides {STRIDES}")
    return backbone, info.channels()  # type: ignore[operator, union-attr]


def position_tables(backbone: nn.Module) -> list[nn.Parameter]:
    """Relative position biases, under the name that both torchvision and timm give them."""
    named = backbone.named_parameters()
    return [table for name, table in named if name.endswith("relative_position_bias_table")]


def backbone_blocks(module: nn.Module) -> list[nn.Module]:
    """The members of its stages that have parts of their own. timm does not list them."""
    blocks = []
    for child in module.children():
        is_member = isinstance(module, _CONTAINERS) and not isinstance(child, _CONTAINERS)
        if is_member and list(child.children()):
            blocks.append(child)
        else:
            blocks += backbone_blocks(child)
    return blocks
