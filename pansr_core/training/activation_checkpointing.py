"""Activation checkpointing: a block's inner results are computed again instead of being kept."""

from functools import partial

from torch import nn
from torch.utils.checkpoint import checkpoint

_LISTS = (nn.ModuleList, nn.Sequential)


def checkpoint_blocks(module: nn.Module) -> None:
    """In place. A block is a member of a list of modules that has parts of its own."""
    for child in module.children():
        if (
            isinstance(module, _LISTS)
            and not isinstance(child, _LISTS)
            and any(True for _ in child.children())
        ):
            child.forward = partial(checkpoint, child.forward, use_reentrant=False)  # type: ignore[method-assign]
        else:
            checkpoint_blocks(child)
