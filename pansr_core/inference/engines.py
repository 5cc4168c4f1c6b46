"""Ways to run a network: a normalised, padded batch in, a Prediction out."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pansr_core.inference.folding import fold_backbone
from pansr_core.model.pansr.network import PanSR, Prediction

Engine = Callable[[Tensor], Prediction]

_MOST_GRAPHS = 8


def tuned_engine(network: PanSR, device: torch.device, precision: torch.dtype) -> Engine:
    """The fastest way on `device`. It takes the network over and rewrites it."""
    fold_backbone(network)
    network.to(device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return GraphEngine(network, precision) if device.type == "cuda" else network


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    images: Tensor
    prediction: Prediction


class GraphEngine:
    """Replays one CUDA graph for each input size. A result lasts until the next call."""

    def __init__(self, network: PanSR, precision: torch.dtype) -> None:
        self._network, self._precision = network, precision
        self._graphs: dict[torch.Size, _Graph] = {}
        self._pool = torch.cuda.graph_pool_handle()  # they never run at once, so they share it

    def __call__(self, images: Tensor) -> Prediction:
        with torch.cuda.device(images.device):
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
