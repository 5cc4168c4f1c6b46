"""In-place norms for inference. Statistics are float32 whatever the tensors' type."""

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

_TILE = 4096  # elements that a program handles at a time
_MOST_PARTS = 512


@triton.jit(do_not_specialize=["pixels"])
def moments_kernel(  # type: ignore[no-untyped-def]
    maps, parts, pixels,
    CHANNELS: tl.constexpr, CHANNELS_2: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Each channel's sum and sum of squares over a share of the pixels."""
    part = tl.program_id(0)
    image = tl.program_id(1)
    count = tl.num_programs(0)
    channel = tl.arange(0, CHANNELS_2)
    maps += image.to(tl.int64) * pixels * CHANNELS
    sums = tl.zeros((BLOCK, CHANNELS_2), tl.float32)
    squares = tl.zeros((BLOCK, CHANNELS_2), tl.float32)
    for first in range(part * BLOCK, pixels, count * BLOCK):
        pixel = first + tl.arange(0, BLOCK)[:, None]
        wanted = (pixel < pixels) & (channel[None, :] < CHANNELS)
        value = tl.load(maps + pixel * CHANNELS + channel[None, :], mask=wanted, other=0)
        value = value.to(tl.float32)
        sums += value
        squares += value * value
    parts += (image * count + part) * 2 * CHANNELS + channel
    tl.store(parts, tl.sum(sums, axis=0), mask=channel < CHANNELS)
    tl.store(parts + CHANNELS, tl.sum(squares, axis=0), mask=channel < CHANNELS)


@triton.jit(do_not_specialize=["count", "pixels"])
def affine_kernel(  # type: ignore[no-untyped-def]
    parts, weight, bias, affine, count, pixels, epsilon,
    CHANNELS: tl.constexpr, GROUP: tl.constexpr, GROUP_2: tl.constexpr, PARTS: tl.constexpr,
):  # fmt: skip
    """Turns one group's moments into a scale and a shift for each of its channels."""
    image = tl.program_id(1)
    real = tl.arange(0, GROUP_2) < GROUP
    channel = tl.program_id(0) * GROUP + tl.arange(0, GROUP_2)
    part = tl.arange(0, PARTS)[:, None]
    parts += (image * count + part) * 2 * CHANNELS + channel[None, :]
    wanted = (part < count) & real[None, :]
    mean = tl.sum(tl.load(parts, mask=wanted, other=0)) / (pixels * GROUP)
    square = tl.sum(tl.load(parts + CHANNELS, mask=wanted, other=0)) / (pixels * GROUP)
    deviation = tl.sqrt(tl.maximum(square - mean * mean, 0.0) + epsilon)
    scale = tl.load(weight + channel, mask=real).to(tl.float32) / deviation
    shift = tl.load(bias + channel, mask=real).to(tl.float32) - mean * scale
    tl.store(affine + image * 2 * CHANNELS + channel, scale, mask=real)
    tl.store(affine + (image * 2 + 1) * CHANNELS + channel, shift, mask=real)


@triton.jit(do_not_specialize=["pixels"])
def apply_kernel(  # type: ignore[no-untyped-def]
    maps, affine, pixels,
    CHANNELS: tl.constexpr, CHANNELS_2: tl.constexpr, BLOCK: tl.constexpr, RELU: tl.constexpr,
):  # fmt: skip
    image = tl.program_id(1)
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    channel = tl.arange(0, CHANNELS_2)[None, :]
    wanted = (pixel < pixels) & (channel < CHANNELS)
    maps += (image.to(tl.int64) * pixels + pixel) * CHANNELS + channel
    affine += image * 2 * CHANNELS + channel
    scale = tl.load(affine, mask=channel < CHANNELS)
    shift = tl.load(affine + CHANNELS, mask=channel < CHANNELS)
    value = tl.load(maps, mask=wanted).to(tl.float32) * scale + shift
    if RELU:
        value = tl.where(value < 0, 0.0, value)  # unlike `maximum`, this lets a NaN be noticed
    tl.store(maps, value, mask=wanted)


@triton.jit(do_not_specialize=["rows"])
def add_layer_norm_kernel(  # type: ignore[no-untyped-def]
    stream, update, weight, bias, rows, epsilon,
    CHANNELS: tl.constexpr, CHANNELS_2: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None]
    channel = tl.arange(0, CHANNELS_2)[None, :]
    real = channel < CHANNELS
    index = row * CHANNELS + channel
    wanted = (row < rows) & real
    value = tl.load(stream + index, mask=wanted, other=0).to(tl.float32)
    value += tl.load(update + index, mask=wanted, other=0).to(tl.float32)
    value = tl.where(real, value - tl.sum(value, axis=1, keep_dims=True) / CHANNELS, 0.0)
    value /= tl.sqrt(tl.sum(value * value, axis=1, keep_dims=True) / CHANNELS + epsilon)
    value = value * tl.load(weight + channel, mask=real) + tl.load(bias + channel, mask=real)
    tl.store(update + index, value, mask=wanted)


def _tiling(channels: int, tile: int) -> dict[str, int]:
    padded = triton.next_power_of_2(channels)
    return {"CHANNELS": channels, "CHANNELS_2": padded, "BLOCK": max(1, tile // padded)}


def group_norm_triton(maps: Tensor, norm: nn.GroupNorm, relu: bool) -> Tensor:
    maps = maps.contiguous(memory_format=torch.channels_last)
    batch, channels, height, width = maps.shape
    pixels = height * width
    group = channels // norm.num_groups
    tiling = _tiling(channels, _TILE)
    blocks = triton.cdiv(pixels, tiling["BLOCK"])
    count = min(blocks, _MOST_PARTS)
    parts = maps.new_empty(batch, count, 2, channels, dtype=torch.float32)
    affine = maps.new_empty(batch, 2, channels, dtype=torch.float32)
    moments_kernel[count, batch](maps, parts, pixels, **tiling)
    affine_kernel[norm.num_groups, batch](
        parts, norm.weight, norm.bias, affine, count, pixels, norm.eps,
        CHANNELS=channels, GROUP=group, GROUP_2=triton.next_power_of_2(group), PARTS=_MOST_PARTS,
    )  # fmt: skip
    apply_kernel[blocks, batch](maps, affine, pixels, RELU=relu, **tiling)
    return maps


def add_layer_norm_triton(stream: Tensor, update: Tensor, norm: nn.LayerNorm) -> Tensor:
    update = update.contiguous()
    tiling = _tiling(stream.shape[-1], _TILE // 4)
    rows = stream.numel() // stream.shape[-1]
    add_layer_norm_kernel[(triton.cdiv(rows, tiling["BLOCK"]),)](
        stream.contiguous(), update, norm.weight, norm.bias, rows, norm.eps, **tiling
    )
    return update
