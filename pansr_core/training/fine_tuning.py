"""Starts a network from a checkpoint, which may have other classes and another shape."""

import torch

from pansr_core.checkpoints.card import Checkpoint
from pansr_core.errors import PansrError
from pansr_core.model.contract import Network
from pansr_core.structures.classes import Category, likeness


@torch.no_grad()
def carry_over(start: Checkpoint, network: Network, classes: tuple[Category, ...]) -> str:
    """Copies every tensor that fits, and the class weights by class name. Says what is new."""
    theirs = start.network.state_dict()
    ours = network.state_dict()
    names = [name for name in ours if not name.startswith("class_head.")]
    new = [name for name in names if name not in theirs or theirs[name].shape != ours[name].shape]
    if any(name.startswith("backbone.") for name in new) or len(new) > len(names) / 2:
        raise PansrError(
            f"{start.card.name} does not fit the recipe's network, starting with {new[0]}: "
            "use a recipe for that model, or one without a network section"
        )
    for name in set(names) - set(new):
        ours[name].copy_(theirs[name])
    rows = {likeness(c.name, c.is_thing): row for row, c in enumerate(start.card.classes, 1)}
    if start.network.class_head.in_features != network.class_head.in_features:
        rows = {}
    sources = [rows.get(likeness(category.name, category.is_thing)) for category in classes]
    for row, source in enumerate([0 if rows else None, *sources]):
        for name in ("class_head.weight", "class_head.bias") if source is not None else ():
            ours[name][row] = theirs[name][source]
    fresh = [c.name for c, source in zip(classes, sources, strict=True) if source is None]
    return (
        f"starting from {start.card.name}; new classes: {', '.join(fresh) or 'none'}; "
        f"{len(new)} of its other {len(names)} tensors are new"
    )
