"""Swin-L as a backbone for pictures of any size, from torchvision's blocks."""

import re

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models import swin_transformer as swin

_WINDOW = 12
_DEPTHS = (2, 2, 18, 2)
_STOCHASTIC_DEPTH = 0.3


def _to_windows(maps: Tensor) -> Tensor:
    """[B, H, W, C] -> [B * windows, cells, C]."""
    grid = maps.unflatten(2, (-1, _WINDOW)).unflatten(1, (-1, _WINDOW))
    return grid.transpose(2, 3).reshape(-1, _WINDOW**2, maps.shape[-1])


class WindowAttention(swin.ShiftedWindowAttention):
    """Unlike torchvision's, it shifts on small maps too, as the published weights expect."""

    def define_relative_position_index(self) -> None:
        super().define_relative_position_index()
        # Derived, so it is not stored.
        self.register_buffer(
            "relative_position_index", self.relative_position_index, persistent=False
        )

    def forward(self, maps: Tensor) -> Tensor:
        """[B, H, W, C] -> the same."""
        batch, height, width, channels = maps.shape
        shift = self.shift_size[0]
        maps = F.pad(maps, (0, 0, 0, -width % _WINDOW, 0, -height % _WINDOW))
        size = maps.shape[1:3]
        bias = self.get_relative_position_bias().to(maps.dtype)
        if shift:
            maps = maps.roll((-shift, -shift), (1, 2))
            # Cells that wrapped around share a window with the far edge, and must not see it.
            row_wrapped = torch.arange(size[0], device=maps.device) >= size[0] - shift
            column_wrapped = torch.arange(size[1], device=maps.device) >= size[1] - shift
            quadrant = 2 * row_wrapped[:, None].long() + column_wrapped.long()
            region = _to_windows(quadrant[None, :, :, None])
            apart = (region != region.mT).repeat(batch, 1, 1)
            bias = torch.where(apart[:, None], bias - 100, bias)

        qkv = self.qkv(_to_windows(maps)).unflatten(2, (3, self.num_heads, -1))
        queries, keys, values = qkv.permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(queries, keys, values, bias)
        windows = self.proj(attended.transpose(1, 2).flatten(2))

        grid = windows.view(batch, size[0] // _WINDOW, -1, _WINDOW, _WINDOW, channels)
        maps = grid.transpose(2, 3).reshape(batch, *size, channels)
        if shift:
            maps = maps.roll((shift, shift), (1, 2))
        return maps[:, :height, :width]


class SwinLarge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.channels = [192, 384, 768, 1536]
        self.patches = nn.Conv2d(3, self.channels[0], 4, stride=4)
        self.patch_norm = nn.LayerNorm(self.channels[0])
        self.stages = nn.ModuleList(self._stage(stage) for stage in range(4))
        self.merges = nn.ModuleList(swin.PatchMerging(width) for width in self.channels[:-1])
        self.norms = nn.ModuleList(nn.LayerNorm(width) for width in self.channels)

    def _stage(self, stage: int) -> nn.Sequential:
        width = self.channels[stage]
        earlier = sum(_DEPTHS[:stage])
        blocks = []
        for index in range(_DEPTHS[stage]):
            shift = _WINDOW // 2 if index % 2 else 0
            block = swin.SwinTransformerBlock(
                width,
                num_heads=width // 32,
                window_size=[_WINDOW, _WINDOW],
                shift_size=[shift, shift],
                stochastic_depth_prob=_STOCHASTIC_DEPTH * (earlier + index) / (sum(_DEPTHS) - 1),
                attn_layer=WindowAttention,
            )
            blocks.append(block)
        return nn.Sequential(*blocks)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.patch_norm(self.patches(images).permute(0, 2, 3, 1))
        features = []
        for index, stage in enumerate(self.stages):
            if index > 0:
                maps = self.merges[index - 1](maps)
            maps = stage(maps)
            features.append(self.norms[index](maps).permute(0, 3, 1, 2))
        return features

    def load_imagenet_weights(self) -> None:
        """The ImageNet-22k weights, from timm's copy. The output norms have none."""
        source = timm.create_model("swin_large_patch4_window12_384.ms_in22k", pretrained=True)
        self.load_timm_state(source.state_dict())

    def load_timm_state(self, source: dict[str, Tensor]) -> None:
        renames = (
            (r"^patches", "patch_embed.proj"),
            (r"^patch_norm", "patch_embed.norm"),
            (r"^stages\.(\d)", r"layers.\1.blocks"),
            (r"^merges\.(\d)", lambda found: f"layers.{int(found[1]) + 1}.downsample"),
            (r"mlp\.0", "mlp.fc1"),
            (r"mlp\.3", "mlp.fc2"),
        )
        for name, parameter in self.named_parameters():
            if not name.startswith("norms"):
                for ours, theirs in renames:
                    name = re.sub(ours, theirs, name)  # type: ignore[call-overload]
                parameter.data.copy_(source[name])
