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
        objective_type = OBJECTIVES[recipe.network.architecture]
        objective = objective_type(network, recipe.losses, recipe.mixed_precision)
        self._objective = objective
        objective.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # What is validated and saved.
        self.result = copy.deepcopy(network) if recipe.optimiser.average_decay else network
        if context.size > 1:
            synchronise_norms(objective, context.device)
        if recipe.checkpoint_activations:
            checkpoint_blocks(network)
        self._optimiser = make_optimiser(objective, recipe.optimiser)
        self._parallel: nn.Module = objective
        if context.size > 1:
            self._parallel = DistributedDataParallel(objective, broadcast_buffers=False)
        self._parameters = list(objective.parameters())
        self._averaged_tensors = _floating_state(self.result)
        self._trained_tensors = _floating_state(network)
        self._statistics = [buffer for buffer in objective.buffers() if buffer.is_floating_point()]
        self._good_statistics = [buffer.clone() for buffer in self._statistics]

    def learn(
        self, batches: list[Batch], after_stage: Callable[[str], None] = lambda _: None
    ) -> dict[str, float] | None:
        """One step. Returns its losses, or None if they were not finite and it was skipped."""
        config = self._recipe.optimiser
        _copy(self._good_statistics, self._statistics)
        losses = self.find_gradient(batches, after_stage)
        norm = nn.utils.clip_grad_norm_(self._parameters, config.clip_norm)
        figures = self._context.sum(torch.stack([*losses.values(), norm]).tolist())
        rate = config.learning_rate * rate_factor(self.step, self._recipe.steps, config)
        self.step += 1
        if not math.isfinite(figures.sum()):
            _copy(self._statistics, self._good_statistics)
            self.skipped_steps += 1
            return None
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        self._optimiser.step()
        if self.result is not self.network:
            decay = min(config.average_decay, self.step / (self.step + 9))
            torch._foreach_lerp_(self._averaged_tensors, self._trained_tensors, 1 - decay)
        after_stage("update")
        return dict(zip(losses, figures[:-1].tolist(), strict=True))

    def find_gradient(
        self, batches: list[Batch], after_stage: Callable[[str], None] = lambda _: None
    ) -> dict[str, Tensor]:
        """Of the step of all processes together. Returns this process's share of the losses."""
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
            only_accumulates = context.size > 1 and batch is not batches[-1]
            with self._parallel.no_sync() if only_accumulates else nullcontext():  # type: ignore[operator]
                losses = self._parallel(batch, totals, after_stage)
                # The shares must add up, but DDP takes their mean.
                total = torch.stack([*losses.values()]).sum() * context.size
                total.backward()
            sums = {name: loss.detach() + sums.get(name, 0) for name, loss in losses.items()}
            after_stage("backward")
        return sums

    def state(self) -> dict[str, Any]:
        """All that resuming needs. The tensors are not copies."""
        training_layers = {
            name: tensor
            for name, tensor in self._objective.state_dict().items()
            if not name.startswith("network.")
        }
        return {
            "step": self.step,
            "skipped_steps": self.skipped_steps,
            "network": self.network.state_dict(),
            "training_layers": training_layers,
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
        # Fused AdamW needs each moment in its parameter's memory layout, which a file loses.
        for parameter, entries in self._optimiser.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                entries[name] = torch.empty_like(parameter).copy_(entries[name])
            entries["step"] = entries["step"].clone()  # so that the file is let go


def _floating_state(network: Network) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    if targets:
        torch._foreach_copy_(targets, sources)
