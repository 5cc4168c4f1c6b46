"""Starts a network from a checkpoint, which may have other classes and another shape."""

import torch

from pansr_core.checkpoints.card import Checkpoint
from pansr_core.data.class_names import find_class, find_nearest_class
from pansr_core.errors import PansrError
from pansr_core.model.contract import Network
from pansr_core.structures.classes import Category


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

    new_classes = _carry_over_classes(start, network, classes)
    successors = {find_class(category.name, start.card.classes) for category in classes}
    dropped = [category.name for category in start.card.classes if category not in successors]
    note = (
        f"starting from {start.card.name}; new classes: {', '.join(new_classes) or 'none'}; "
        f"{len(new)} of its other {len(names)} tensors are new"
    )
    return f"{note}; dropped classes: {', '.join(dropped)}" if dropped else note


def _carry_over_classes(
    start: Checkpoint, network: Network, classes: tuple[Category, ...]
) -> list[str]:
    """Returns the names of the new ones. Of those, `red buoy` starts as `buoy`."""
    old_head = start.network.class_head
    new_head = network.class_head
    if old_head.in_features != new_head.in_features:
        return [category.name for category in classes]
    source_rows = {0: 0}  # logit 0 is no class
    new_classes = []
    for row, category in enumerate(classes, 1):
        source = find_nearest_class(category, start.card.classes)
        if source:
            source_rows[row] = start.card.classes.index(source) + 1
        if not source or not find_class(category.name, [source]):
            new_classes.append(category.name)
    for row, source_row in source_rows.items():
        new_head.weight[row] = old_head.weight[source_row]
        new_head.bias[row] = old_head.bias[source_row]
    return new_classes
