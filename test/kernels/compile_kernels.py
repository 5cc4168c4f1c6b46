"""Compiles every Triton kernel for the CUDA architectures given (such as 87), without a GPU.

Its own process, because the other tests define the kernels for Triton's interpreter.
"""

import sys

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction, mangle_type

from pansr_core.kernels import deformable, norms, ownership, voting


def compile_instead(kernel, *arguments, grid, warmup, num_warps=4, **constants):
    signature = dict(zip(kernel.arg_names, map(mangle_type, arguments), strict=False))
    source = triton.compiler.ASTSource(
        kernel, signature | dict.fromkeys(constants, "constexpr"), constants
    )
    for architecture in map(int, sys.argv[1:]):
        target = GPUTarget("cuda", architecture, 32)
        binary = triton.compile(source, target, {"num_warps": num_warps}).asm["cubin"]
        print(kernel.__name__, architecture, len(binary))


JITFunction.run = compile_instead
for module in (deformable, norms, ownership, voting):
    module.triton_runs = lambda _: True


def half(*shape):
    return torch.zeros(shape, dtype=torch.float16)


sizes = ((4, 4), (2, 2), (1, 1), (1, 1))
values = half(1, 22, 8, 32).requires_grad_()
for reference in (2, 4):
    inputs = torch.zeros(1, 9, reference), half(1, 9, 8, 4, 4, 2), half(1, 9, 8, 16)
    sampled = deformable.deformable_sample(values, sizes, *inputs)
sampled.sum().backward()
with torch.no_grad():
    norms.group_norm(half(1, 256, 9, 9), torch.nn.GroupNorm(32, 256).half(), relu=True)
    norms.add_layer_norm(half(9, 256), half(9, 256), torch.nn.LayerNorm(256).half())
voting.nearest_centre(torch.zeros(1, 22, 2), sizes, torch.zeros(1, 5, 2), torch.zeros(1, 5).long())
two = np.ones(2, np.float32)
candidates = half(8, 8, 8), half(2, 8), np.zeros((2, 4), int), two, two, two, (32, 32), (40, 40)
ownership.assign_pixels(ownership.MaskCandidates(*candidates))
