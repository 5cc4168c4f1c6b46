"""The whole network: a pixel path beside a memory of slots, each of which predicts one mask."""

import math

import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

from pansr_core.model.backbones import STRIDES, build_backbone
from pansr_core.model.contract import Network, Prediction, checksum
from pansr_core.model.max_deeplab.config import MaXDeepLabConfig
from pansr_core.model.max_deeplab.stages import FusedStage, conv_norm
from pansr_core.model.mlp import MLP

_STEM_WIDTH = 64
_FIRST_NO_OBJECT = 0.9  # a slot's probability of no object before training
_FIRST_MASK_GAIN = 2


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = Conv2dNormActivation(3, _STEM_WIDTH, 3, stride=2)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.conv(images)]


def pixel_head(width: int) -> nn.Sequential:
    """A separable 5x5 convolution."""
    return nn.Sequential(
        Conv2dNormActivation(width, width, 5, groups=width), Conv2dNormActivation(width, width, 1)
    )


class MaXDeepLab(Network):
    config: MaXDeepLabConfig

    def __init__(self, config: MaXDeepLabConfig, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        if config.backbone is None:
            self.backbone = Stem()
            maps = [(2, _STEM_WIDTH)]
        else:
            strides = STRIDES[: STRIDES.index(config.backbone_stride) + 1]
            self.backbone, channels = build_backbone(config.backbone, pretrained, len(strides))
            maps = list(zip(strides, channels, strict=True))
        self.stages = nn.ModuleList()
        for stage in config.stages:
            self.stages.append(FusedStage(config, stage, maps))
            maps.append((stage.stride, stage.width))
        width = config.memory_width
        pixel_width = config.stages[-1].width
        self.memory = nn.Embedding(config.slots, width)
        self.memory_norm = nn.LayerNorm(width)
        self.class_feature = nn.Sequential(MLP(width, width, width), nn.ReLU())
        self.class_head = nn.Linear(width, 1 + classes)
        mask_norm = nn.LayerNorm(config.mask_width)
        self.mask_head = nn.Sequential(MLP(width, width, width, config.mask_width), mask_norm)
        self.pixel_head = nn.Sequential(
            pixel_head(pixel_width), conv_norm(pixel_width, config.mask_width)
        )
        odds = classes * _FIRST_NO_OBJECT / (1 - _FIRST_NO_OBJECT)
        nn.init.constant_(self.class_head.bias.data[:1], math.log(odds))
        nn.init.constant_(mask_norm.weight, _FIRST_MASK_GAIN)

    def checkpointed_blocks(self) -> list[nn.Module]:
        return [*super().checkpointed_blocks(), *self.stages]

    def forward(self, images: Tensor) -> Prediction:
        return self.heads(*self.paths(images))

    def paths(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The pixel path's map at stride 4, and the memory."""
        maps = self.backbone(images)
        memory = self.memory.weight.expand(images.shape[0], -1, -1)
        for stage in self.stages:
            newest, memory = stage(maps, memory)
            maps.append(newest)
        return maps[-1], self.memory_norm(memory)

    def heads(self, pixels: Tensor, memory: Tensor) -> Prediction:
        """A slot has no box: its mask may be anywhere."""
        class_logits = self.class_head(self.class_feature(memory)).float()
        embeddings = self.mask_head(memory)
        features = F.normalize(self.pixel_head(pixels), eps=1e-4)
        total = checksum(class_logits, embeddings, features)
        return Prediction(class_logits, None, embeddings, features, total)
