"""Deformable sampling as one Triton kernel each way, softmax and coordinates included."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from pansr_core.kernels.levels import LevelSizes, level_table

WARPS = 4


@triton.jit
def _softmax_terms(logits, row, SAMPLES: tl.constexpr, SAMPLES_2: tl.constexpr):  # type: ignore[no-untyped-def]
    """The log of each row's softmax denominator."""
    sample = tl.arange(0, SAMPLES_2)[None, :]
    logit = tl.load(logits + row * SAMPLES + sample, mask=sample < SAMPLES, other=-float("inf"))
    logit = logit.to(tl.float32)
    largest = tl.max(logit, axis=1, keep_dims=True)
    return largest + tl.log(tl.sum(tl.exp(logit - largest), axis=1, keep_dims=True))


@triton.jit
def _position(reference, offset, size, POINTS: tl.constexpr, REFERENCE: tl.constexpr):  # type: ignore[no-untyped-def]
    """Along one axis: the cell before a point, and how far past it the point lies."""
    step = tl.load(offset).to(tl.float32)
    if REFERENCE == 4:
        step *= tl.load(reference + 2) * size / (2 * POINTS)
    position = tl.load(reference) * size - 0.5 + step
    before = tl.floor(position)
    return tl.minimum(tl.maximum(before, -2.0), size).to(tl.int32), position - before


@triton.jit(do_not_specialize=["queries", "cells"])  # one binary serves every picture size
def sample_kernel(  # type: ignore[no-untyped-def]
    values, table, references, offsets, logits, output,
    value_grads, location_grads, weight_grads, queries, cells,
    HEADS: tl.constexpr, CHANNELS: tl.constexpr, CHANNELS_2: tl.constexpr,
    LEVELS: tl.constexpr, POINTS: tl.constexpr, SAMPLES_2: tl.constexpr,
    REFERENCE: tl.constexpr, BLOCK: tl.constexpr, BACKWARD: tl.constexpr,
):  # fmt: skip
    """One head of a block of queries. Going backward, `output` holds the output's gradient."""
    head = tl.program_id(1)
    image = tl.program_id(2).to(tl.int64)
    query = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    real = query < queries
    query = image * queries + tl.minimum(query, queries - 1)
    row = query * HEADS + head
    channel = tl.arange(0, CHANNELS_2)[None, :]
    wanted = real & (channel < CHANNELS)
    first_value = (image * cells * HEADS + head) * CHANNELS
    reference = references + query * REFERENCE

    log_total = _softmax_terms(logits, row, LEVELS * POINTS, SAMPLES_2)
    total = tl.zeros((BLOCK, CHANNELS_2), tl.float32)
    if BACKWARD:
        gradient = tl.load(output + row * CHANNELS + channel, mask=wanted, other=0).to(tl.float32)
    for level in range(LEVELS):
        width = tl.load(table + 3 * level)
        height = tl.load(table + 3 * level + 1)
        first_cell = tl.load(table + 3 * level + 2)
        for point in tl.static_range(POINTS):
            sample = row * (LEVELS * POINTS) + level * POINTS + point
            weight = tl.exp(tl.load(logits + sample).to(tl.float32) - log_total)
            left, right_share = _position(reference, offsets + 2 * sample, width, POINTS, REFERENCE)
            top, low_share = _position(
                reference + 1, offsets + 2 * sample + 1, height, POINTS, REFERENCE
            )
            weight_grad = tl.zeros((BLOCK, 1), tl.float32)
            x_grad = tl.zeros((BLOCK, 1), tl.float32)
            y_grad = tl.zeros((BLOCK, 1), tl.float32)
            for corner in tl.static_range(4):
                x = left + corner % 2
                y = top + corner // 2
                x_share = right_share if corner % 2 == 1 else 1 - right_share
                y_share = low_share if corner // 2 == 1 else 1 - low_share
                inside = wanted & (x >= 0) & (x < width) & (y >= 0) & (y < height)
                index = (first_cell + y * width + x) * (HEADS * CHANNELS) + channel
                value = tl.load(values + first_value + index, mask=inside, other=0).to(tl.float32)
                share = weight * x_share * y_share
                if BACKWARD:
                    target = value_grads + first_value + index
                    tl.atomic_add(target, share * gradient, mask=inside, sem="relaxed")
                    along = tl.sum(value * gradient, axis=1, keep_dims=True)
                    weight_grad += along * x_share * y_share
                    x_grad += along * y_share * (2 * (corner % 2) - 1)
                    y_grad += along * x_share * (2 * (corner // 2) - 1)
                else:
                    total += share * value
            if BACKWARD:
                tl.store(weight_grads + sample, weight_grad, mask=real)
                tl.store(location_grads + 2 * sample, x_grad * weight * width, mask=real)
                tl.store(location_grads + 2 * sample + 1, y_grad * weight * height, mask=real)
    if not BACKWARD:
        tl.store(output + row * CHANNELS + channel, total, mask=wanted)


def _launch(inputs: tuple[Tensor, ...], output: Tensor, gradients: tuple[Tensor, ...] = ()) -> None:
    values, _, references, offsets, _ = inputs
    batch, queries, heads, levels, points, _ = offsets.shape
    channels_2 = triton.next_power_of_2(values.shape[3])
    # 16 bytes of half precision to a thread.
    block = max(1, WARPS * 32 * 8 // channels_2)
    is_backward = bool(gradients)
    if not is_backward:
        gradients = (output,) * 3  # never read or written
    sample_kernel[triton.cdiv(queries, block), heads, batch](
        *inputs, output, *gradients, queries, values.shape[1],
        HEADS=heads, CHANNELS=values.shape[3], CHANNELS_2=channels_2, LEVELS=levels, POINTS=points,
        SAMPLES_2=triton.next_power_of_2(levels * points), REFERENCE=references.shape[-1],
        BLOCK=block, BACKWARD=is_backward, num_warps=WARPS,
    )  # fmt: skip


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        values, _, references, _, _ = inputs
        output = values.new_empty(*references.shape[:2], values.shape[2] * values.shape[3])
        _launch(inputs, output)
        context.save_for_backward(*inputs)
        return output

    @staticmethod
    def backward(context: Any, *output_grads: Tensor) -> tuple[Tensor | None, ...]:
        inputs = context.saved_tensors
        values, table, references, offsets, logits = inputs
        value_grads = torch.zeros_like(values, dtype=torch.float32)
        location_grads = torch.empty_like(offsets, dtype=torch.float32)
        weight_grads = torch.empty_like(logits, dtype=torch.float32)
        _launch(inputs, output_grads[0].contiguous(), (value_grads, location_grads, weight_grads))

        weights = logits.float().softmax(-1)
        logit_grads = weights * (weight_grads - (weights * weight_grads).sum(-1, keepdim=True))
        reference_grads = None
        if references.shape[-1] == 2:
            offset_grads = location_grads / table[:, None, :2]
            if context.needs_input_grad[2]:
                reference_grads = location_grads.sum((2, 3, 4))
        else:
            per_size = location_grads / (2 * offsets.shape[-2])
            offset_grads = per_size * references[:, :, None, None, None, 2:]
            if context.needs_input_grad[2]:
                reference_grads = torch.cat([location_grads, per_size * offsets], -1).sum((2, 3, 4))
        return value_grads, None, reference_grads, offset_grads, logit_grads


def sample_triton(
    values: Tensor, sizes: LevelSizes, references: Tensor, offsets: Tensor, logits: Tensor
) -> Tensor:
    inputs = (values, level_table(sizes, values.device), references, offsets, logits)
    return _Sample.apply(*(tensor.contiguous() for tensor in inputs))
