"""Run by torchrun: saves one step of two pictures, taken together and by each process alone."""

import sys
from pathlib import Path

import numpy as np
import torch
from small_runs import ALONE, ARCHITECTURES, learner_and_samples
from torch.utils._pytree import tree_map

from pansr_core.training.distributed import distributed_context


def doubled(value):
    if isinstance(value, np.ndarray):
        return value.astype(float) if value.dtype == np.float32 else value
    return value.double() if torch.is_tensor(value) else value


def one_step(recipe, root, context):
    train_state, samples = learner_and_samples(recipe, root, context=context)
    batch = samples.batch(range(context.rank, 2, context.size))
    losses = train_state.find_gradient([batch._replace(wanted=tree_map(doubled, batch.wanted))])
    return {
        "losses": torch.from_numpy(context.sum(torch.stack([*losses.values()]).tolist())),
        "gradient": torch.cat([p.grad.flatten() for p in train_state.network.parameters()]),
        "statistics": torch.cat(
            [b for b in train_state.network.buffers() if b.is_floating_point()]
        ),
    }


if __name__ == "__main__":
    # In float32, rounding alone flips enough ReLUs to change a gradient by a per cent.
    torch.set_default_dtype(torch.float64)
    torch.Tensor.float = torch.Tensor.double
    root = Path(sys.argv[1])
    with distributed_context("cpu") as context:
        steps = [{r: one_step(r, root, t) for r in ARCHITECTURES} for t in (context, ALONE)]
        torch.save(steps, root / f"{context.rank}.pt")
