"""Everything that changes as a network learns, and one step of that."""

import copy
import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pansr_core.model.contract import Network
from pansr_core.training.activation_checkpointing import checkpoint_blocks
from pansr_core.training.distributed import DistributedContext
from pansr_core.training.objective import Batch
from pansr_core.training.objectives import OBJECTIVES
from pansr_core.training.optimiser import make_optimiser, rate_factor
from pansr_core.training.recipe import Recipe
from pansr_core.training.synced_norm import synchronise_norms


class TrainState:
    def __init__(self, network: Network, recipe: Recipe, context: DistributedContext) -> None:
        self.step = 0
        self.skipped_steps = 0
        self.network = network
        self._recipe = recipe
        self._context = context
        self._objective = objective = OBJECTIVES[recipe.network.architecture](
            network, recipe.losses, recipe.mixed_precision
        )
        objective.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # What is validated and saved.
        self.result = copy.deepcopy(network) if recipe.optimiser.average_decay else network
        if context.size > 1:
            synchronise_norms(objective, context.device)
        if recipe.checkpoint_activations:
            checkpoint_blocks(network)
        self._optimiser = make_optimiser(objective, recipe.optimiser)
        self._shared: nn.Module = objective
        if context.size > 1:
            self._shared = DistributedDataParallel(objective, broadcast_buffers=False)
        self._parameters = list(objective.parameters())
        self._averaged = _floating_state(self.result), _floating_state(network)
        self._statistics = [buffer for buffer in objective.buffers() if buffer.is_floating_point()]
        self._good_statistics = [buffer.clone() for buffer in self._statistics]

    def learn(
        self, batches: list[Batch], after_stage: Callable[[str], None] = lambda _: None
    ) -> dict[str, float] | None:
        """One step. Returns its losses, or None if they were not finite and it was skipped."""
        rules = self._recipe.optimiser
        _copy(self._good_statistics, self._statistics)
        losses = self.find_gradient(batches, after_stage)
        norm = nn.utils.clip_grad_norm_(self._parameters, rules.clip_norm)
        figures = self._context.sum(torch.stack([*losses.values(), norm]).tolist())
        rate = rules.learning_rate * rate_factor(self.step, self._recipe.steps, rules)
        self.step += 1
        if not math.isfinite(figures.sum()):
            _copy(self._statistics, self._good_statistics)
            self.skipped_steps += 1
            return None
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        self._optimiser.step()
        if self.result is not self.network:
            decay = min(rules.average_decay, self.step / (self.step + 9))
            torch._foreach_lerp_(*self._averaged, 1 - decay)
        after_stage("update")
        return dict(zip(losses, figures.tolist(), strict=False))

    def find_gradient(
        self, batches: list[Batch], after_stage: Callable[[str], None] = lambda _: None
    ) -> dict[str, Tensor]:
        """Of the whole team's step. Returns this process's share of the losses."""
        context = self._context
        sums: dict[str, Tensor] = {}
        seed = (self._recipe.seed << 32 | self.step) * context.size + context.rank
        torch.manual_seed(seed % 2**63)  # so no random state is stored
        self._objective.train()
        if self._recipe.optimiser.frozen_batch_norm:
            for module in self._objective.modules():
                if isinstance(module, nn.modules.batchnorm._BatchNorm):
                    module.eval()
        self._optimiser.zero_grad()
        totals = context.sum(sum(batch.counts for batch in batches))
        for batch in batches:
            is_early = context.size > 1 and batch is not batches[-1]
            with self._shared.no_sync() if is_early else nullcontext():  # type: ignore[operator]
                losses = self._shared(batch, totals, after_stage)
                # The shares must add up, but DDP takes their mean.
                (torch.stack([*losses.values()]).sum() * context.size).backward()
            sums = {name: loss.detach() + sums.get(name, 0) for name, loss in losses.items()}
            after_stage("backward")
        return sums

    def state(self) -> dict[str, Any]:
        whole = self._objective.state_dict()
        return {
            "step": self.step,
            "skipped_steps": self.skipped_steps,
            "network": self.network.state_dict(),
            "training_layers": {n: t for n, t in whole.items() if not n.startswith("network.")},
            "result": self.result.state_dict(),
            "optimiser": self._optimiser.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.skipped_steps = state["skipped_steps"]
        self.network.load_state_dict(state["network"])
        self._objective.load_state_dict(state.get("training_layers", {}), strict=False)
        self.result.load_state_dict(state["result"])
        self._optimiser.load_state_dict(state["optimiser"])


def _floating_state(network: Network) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    if targets:
        torch._foreach_copy_(targets, sources)
