"""Fills a network from a file's tensors, refusing any file that does not fit it exactly."""

import threading
from collections.abc import Callable
from pathlib import Path

from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from pansr_core.checkpoints.card import ModelCard
from pansr_core.errors import PansrError
from pansr_core.model.architectures import build_network
from pansr_core.model.contract import Network


def _listing(kind: str, names: list[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return f"{kind} {', '.join(names[:3])}{more}"


def _build_without_weights(card: ModelCard) -> Network:
    """Its parameters take no memory and no time to initialise, as a file is about to fill them.

    All else is real, because a file lacks what a module derives, such as a fixed blur filter.
    """
    builder = threading.get_ident()

    def to_meta(module: nn.Module, name: str, parameter: nn.Parameter) -> nn.Parameter:
        if parameter.is_meta or threading.get_ident() != builder:  # the hook is process-wide
            return parameter
        return nn.Parameter(parameter.to("meta"), parameter.requires_grad)

    with register_module_parameter_registration_hook(to_meta):  # type: ignore[arg-type]
        return build_network(card.network, len(card.classes))


def fill_network(
    card: ModelCard,
    tensors: dict[str, Tensor],
    path: Path,
    name_in_file: Callable[[str], str] = str,
) -> Network:
    """The card's network, on the CPU and in evaluation mode. `path` is for the messages."""
    network = _build_without_weights(card)
    state = network.state_dict()
    stored_names = {name: name_in_file(name) for name in state}
    expected = {stored_names[name]: tensor for name, tensor in state.items()}
    problems = {
        "missing tensor": sorted(expected.keys() - tensors.keys()),
        "extra tensor": sorted(tensors.keys() - expected.keys()),
        "misshapen tensor": [
            f"{name} ({list(tensors[name].shape)}, expected {list(expected[name].shape)})"
            for name in sorted(expected.keys() & tensors.keys())
            if tensors[name].shape != expected[name].shape
        ],
    }
    if any(problems.values()):
        found = "; ".join(_listing(kind, names) for kind, names in problems.items() if names)
        raise PansrError(f"{path} does not fit the {card.name} network: {found}")
    # Copied, as the file is memory-mapped and may be replaced while the model runs.
    filled = {
        name: tensors[stored_names[name]].to(tensor.dtype, copy=True)
        for name, tensor in state.items()
    }
    network.load_state_dict(filled, assign=True)
    return network.eval()
