"""The pixel path: residual stages that go down to stride 16 and up to stride 4, perhaps twice."""

import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation, StochasticDepth

from pansr_core.model.max_deeplab.axial_attention import AxialAttention
from pansr_core.model.max_deeplab.config import ATTENTION_STRIDE, MaXDeepLabConfig, Stage
from pansr_core.model.max_deeplab.dual_path import DualPath


def conv_norm(inputs: int, outputs: int, kernel: int = 1) -> nn.Sequential:
    return Conv2dNormActivation(inputs, outputs, kernel, activation_layer=None)


def _residual_branch(config: MaXDeepLabConfig, stage: Stage) -> nn.Sequential:
    width = stage.width
    if stage.stride == ATTENTION_STRIDE and config.attentions.pixel_to_pixel:
        inner = width if config.wide else width // 2
        middle: list[nn.Module] = [AxialAttention(inner, config.heads, config.reach), nn.ReLU()]
    elif config.wide:
        return nn.Sequential(Conv2dNormActivation(width, width, 3), conv_norm(width, width, 3))
    else:
        inner = width // 4
        middle = [Conv2dNormActivation(inner, inner, 3)]
    return nn.Sequential(Conv2dNormActivation(width, inner, 1), *middle, conv_norm(inner, width))


class Block(nn.Module):
    def __init__(self, config: MaXDeepLabConfig, stage: Stage) -> None:
        super().__init__()
        self.branch = _residual_branch(config, stage)
        # Small, so that a deep stack starts near the identity.
        nn.init.constant_(self.branch[-1][-1].weight, 0.1)  # type: ignore[arg-type, index]
        drop_path = config.drop_path if stage.stride == ATTENTION_STRIDE else 0.0
        self.drop = StochasticDepth(drop_path, "row")
        self.exchange = DualPath(config, stage.width) if stage.dual_path else None

    def forward(self, maps: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        maps = (maps + self.drop(self.branch(maps))).relu()
        if self.exchange is None:
            return maps, memory
        return self.exchange(maps, memory)


class FusedStage(nn.Module):
    """`earlier` has the (stride, width) of every map so far."""

    def __init__(
        self, config: MaXDeepLabConfig, stage: Stage, earlier: list[tuple[int, int]]
    ) -> None:
        super().__init__()
        alike = [n for n, (stride, _) in enumerate(earlier[:-1]) if stride == stage.stride]
        self.sources = [*alike[-2:], len(earlier) - 1]
        self.zooms = [earlier[source][0] / stage.stride for source in self.sources]
        source_widths = [earlier[source][1] for source in self.sources]
        self.fuse = nn.ModuleList(
            nn.Identity() if width == stage.width else conv_norm(width, stage.width)
            for width in source_widths
        )
        self.blocks = nn.ModuleList(Block(config, stage) for _ in range(stage.blocks))

    def forward(self, earlier: list[Tensor], memory: Tensor) -> tuple[Tensor, Tensor]:
        parts = []
        for source, zoom, project in zip(self.sources, self.zooms, self.fuse, strict=True):
            maps = earlier[source]
            if zoom < 1:
                maps = F.avg_pool2d(maps, round(1 / zoom))
            maps = project(maps)  # on the coarser side, which is cheaper
            if zoom > 1:
                maps = F.interpolate(maps, scale_factor=zoom, mode="bilinear")
            parts.append(maps)
        maps = sum(parts[1:], parts[0]).relu()
        for block in self.blocks:
            maps, memory = block(maps, memory)
        return maps, memory
