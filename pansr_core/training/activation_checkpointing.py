"""Activation checkpointing: a block's inner results are computed again instead of being kept."""

from functools import partial

from torch.utils.checkpoint import checkpoint

from pansr_core.model.contract import Network


def checkpoint_blocks(network: Network) -> None:
    """In place, for the blocks that the network names."""
    for block in network.checkpointed_blocks():
        block.forward = partial(checkpoint, block.forward, use_reentrant=False)  # type: ignore[method-assign]
