"""Everything that changes as a network learns, and one step of that."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn

from pansr_core.model.pansr.network import PanSR
from pansr_core.training.objective import Objective
from pansr_core.training.recipe import Optimiser, Recipe
from pansr_core.training.samples import Batch

_NOT_DECAYED = ("stuff_content", "stuff_boxes", "level_codes", "relative_position_bias_table")
_NORMS = (nn.modules.batchnorm._BatchNorm, nn.GroupNorm, nn.LayerNorm)


def rate_factor(step: int, steps: int, rules: Optimiser) -> float:
    warmup = min(1, (step + 1) / (rules.warmup_steps + 1))
    if rules.schedule == "cosine":
        return warmup * (1 + math.cos(math.pi * step / steps)) / 2
    return warmup * 0.1 ** ((step >= 0.9 * steps) + (step >= 0.95 * steps))


def _parameter_groups(network: PanSR, rules: Optimiser) -> list[dict[str, Any]]:
    in_norms = {p for m in network.modules() if isinstance(m, _NORMS) for p in m.parameters()}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        is_spared = parameter in in_norms or any(word in name for word in _NOT_DECAYED)
        factor = rules.backbone_factor if name.startswith("backbone.") else 1
        groups.setdefault((factor, 0 if is_spared else rules.weight_decay), []).append(parameter)
    return [
        {"params": parameters, "factor": factor, "weight_decay": decay}
        for (factor, decay), parameters in groups.items()
    ]


def _floating_state(network: PanSR) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


class Learner:
    def __init__(self, network: PanSR, recipe: Recipe) -> None:
        self.step = 0
        self.skipped_steps = 0
        self.network = network.train()
        # What is validated and saved.
        self.result = copy.deepcopy(network) if recipe.optimiser.average_decay else network
        self._recipe = recipe
        self._objective = Objective(network, recipe.losses)
        self._optimiser = torch.optim.AdamW(
            _parameter_groups(network, recipe.optimiser), fused=True
        )
        self._parameters = list(network.parameters())
        self._averaged = _floating_state(self.result), _floating_state(network)
        self._statistics = [buffer for buffer in network.buffers() if buffer.is_floating_point()]
        self._good_statistics = [buffer.clone() for buffer in self._statistics]

    def learn(self, batch: Batch) -> dict[str, float] | None:
        """One step. Returns its losses, or None if they were not finite and it was skipped."""
        rules = self._recipe.optimiser
        torch.manual_seed(self._recipe.seed << 32 | self.step)  # so no random state is stored
        _copy(self._good_statistics, self._statistics)
        losses = self._objective(batch)
        values = torch.stack(list(losses.values()))
        self._optimiser.zero_grad()
        values.sum().backward()
        norm = nn.utils.clip_grad_norm_(self._parameters, rules.clip_norm)
        rate = rules.learning_rate * rate_factor(self.step, self._recipe.steps, rules)
        self.step += 1
        figures = torch.cat([values.detach(), norm[None]]).tolist()
        if not math.isfinite(sum(figures)):
            _copy(self._statistics, self._good_statistics)
            self.skipped_steps += 1
            return None

        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        self._optimiser.step()
        if self.result is not self.network:
            decay = min(rules.average_decay, self.step / (self.step + 9))
            torch._foreach_lerp_(*self._averaged, 1 - decay)
        return dict(zip(losses, figures, strict=False))

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "skipped_steps": self.skipped_steps,
            "network": self.network.state_dict(),
            "result": self.result.state_dict(),
            "optimiser": self._optimiser.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step, self.skipped_steps = state["step"], state["skipped_steps"]
        self.network.load_state_dict(state["network"])
        self.result.load_state_dict(state["result"])
        self._optimiser.load_state_dict(state["optimiser"])


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    if targets:
        torch._foreach_copy_(targets, sources)
