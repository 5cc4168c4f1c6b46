"""AdamW with its parameter groups and its schedule."""

import math

from torch import nn
from torch.optim import AdamW

from pansr_core.training.objective import Objective
from pansr_core.training.recipe import Optimiser

_NOT_DECAYED = (nn.modules.batchnorm._BatchNorm, nn.GroupNorm, nn.LayerNorm, nn.Embedding)
_DROPS_AT = (0.9, 0.95)  # shares of the run, at each of which the rate falls to a tenth


def rate_factor(step: int, steps: int, config: Optimiser) -> float:
    """What the learning rate is multiplied by at `step`, counted from 0."""
    warmup = min(1, (step + 1) / (config.warmup_steps + 1))
    if config.schedule == "cosine":
        return warmup * (1 + math.cos(math.pi * step / steps)) / 2
    drops = [share for share in _DROPS_AT if step >= share * steps]
    return warmup * 0.1 ** len(drops)


def make_optimiser(objective: Objective, config: Optimiser) -> AdamW:
    """Each group has a `factor` on the learning rate."""
    in_backbone = set(objective.network.backbone.parameters())
    without_decay = set(objective.network.parameters_without_decay())
    for module in objective.modules():
        if isinstance(module, _NOT_DECAYED):
            without_decay.update(module.parameters())
    # A stored state knows the groups and their parameters by this order.
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in objective.parameters():
        factor = config.backbone_factor if parameter in in_backbone else 1
        decay = 0 if parameter in without_decay else config.weight_decay
        groups.setdefault((factor, decay), []).append(parameter)
    return AdamW(
        [
            {"params": parameters, "factor": factor, "weight_decay": decay}
            for (factor, decay), parameters in groups.items()
        ],
        fused=True,
    )
