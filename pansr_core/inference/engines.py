"""Ways to run a network: a normalised, padded batch in, a Prediction out."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pansr_core.inference.folding import fold_norms
from pansr_core.kernels.dispatch import plain
from pansr_core.model.contract import Network, Prediction

Engine = Callable[[Tensor], Prediction]

_MOST_GRAPHS = 8


class PlainEngine:
    """Float32 and the plain definition of every kernel: what all others are checked against."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, images: Tensor) -> Prediction:
        with plain(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return self._network(images)


def working_copy(network: Network, device: torch.device) -> Network:
    """One that may be folded and converted. It shares the memory of the weights that stay."""
    aliases = {id(parameter): nn.Parameter(parameter.data) for parameter in network.parameters()}
    return copy.deepcopy(network, aliases).to(device)


def tuned_engine(network: Network, device: torch.device, precision: torch.dtype) -> Engine:
    """The fastest way on `device`, where the network already is. It rewrites the network."""
    fold_norms(network)
    network.to(precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if device.type == "cuda":
        return GraphEngine(network, precision)
    return lambda images: network(images.to(precision))


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    images: Tensor
    prediction: Prediction


class GraphEngine:
    """Replays one CUDA graph for each input size. A result lasts until the next call."""

    def __init__(self, network: Network, precision: torch.dtype) -> None:
        self._network = network
        self._precision = precision
        self._graphs: dict[torch.Size, _Graph] = {}
        self._pool = torch.cuda.graph_pool_handle()  # they never run at once, so they share it

    def __call__(self, images: Tensor) -> Prediction:
        graph = self._graphs.pop(images.shape, None) or self._capture(images)
        self._graphs[images.shape] = graph
        if len(self._graphs) > _MOST_GRAPHS:
            del self._graphs[next(iter(self._graphs))]  # the least recently used
        graph.images.copy_(images)
        graph.graph.replay()
        return graph.prediction

    def _capture(self, images: Tensor) -> _Graph:
        images = images.to(self._precision, copy=True)
        graph = torch.cuda.CUDAGraph()
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            self._network(images)  # compiles kernels and fills caches, which a graph cannot
            with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
                prediction = self._network(images)
        return _Graph(graph, images, prediction)
