"""Runs an exported model through ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pansr_core.checkpoints.store import card_from_metadata
from pansr_core.errors import PansrError, require
from pansr_core.inference.self_check import check_prediction, probe_images
from pansr_core.model.contract import Prediction

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}


class OnnxEngine:
    """Takes and gives tensors on the host. `device` is auto, cpu, cuda[:N] or tensorrt[:N]."""

    def __init__(self, path: Path, device: str) -> None:
        runtime = require("onnxruntime", "running an ONNX model")
        available = runtime.get_available_providers()
        if device == "auto":
            device = "cuda" if _PROVIDERS["cuda"] in available else "cpu"
        kind, _, index = device.partition(":")
        if kind not in _PROVIDERS or not (index or "0").isdigit():
            raise PansrError(f"unknown device '{device}': use auto, cpu, cuda[:N] or tensorrt[:N]")
        missing = PansrError(
            f"device '{device}' needs a working {_PROVIDERS[kind]}: install onnxruntime-gpu "
            "with its CUDA libraries, or use device cpu"
        )
        if _PROVIDERS[kind] not in available:
            raise missing

        options = runtime.SessionOptions()
        options.log_severity_level = 4  # errors come as exceptions
        options.intra_op_num_threads = torch.get_num_threads()
        # Its threads must not keep the cores busy while torch resizes and merges.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = runtime.InferenceSession(
                path, options, _providers(kind, int(index or 0))
            )
        except Exception as error:  # its errors share no base class
            reason = str(error).strip().splitlines()[-1]
            raise PansrError(f"{path} cannot be loaded as an ONNX model: {reason}") from None
        if self._session.get_providers()[0] != _PROVIDERS[kind]:  # it falls back unasked
            raise missing
        self._session.disable_fallback()
        self.kind = kind
        self.card = card_from_metadata(self._session.get_modelmeta().custom_metadata_map, path)

    def __call__(self, images: Tensor) -> Prediction:
        names = [output.name for output in self._session.get_outputs()]
        arrays = self._session.run(names, {"images": images.contiguous().numpy()})
        fields: dict[str, Any] = {"boxes": None}
        for name, array in zip(names, arrays, strict=True):
            fields[name] = torch.from_numpy(array)
        return Prediction(**fields)


def _providers(kind: str, index: int) -> list[Any]:
    if kind == "cpu":
        return [_PROVIDERS[kind]]
    cuda = (_PROVIDERS["cuda"], {"device_id": index})
    if kind == "cuda":
        return [cuda]
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pansr", "tensorrt")
    cache.mkdir(parents=True, exist_ok=True)
    options = {
        "device_id": index,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(cache),
    }
    return [(_PROVIDERS[kind], options), cuda]


def load_onnx(path: Path, device: str, precision: str) -> OnnxEngine:
    """`plain` is the CPU provider, and any other is checked against it."""
    if precision not in ("auto", "float32", "plain"):
        raise PansrError(f"an ONNX model runs in float32, not in precision '{precision}'")
    engine = OnnxEngine(path, "cpu" if precision == "plain" else device)
    if engine.kind != "cpu":
        images = probe_images(torch.device("cpu"))
        problem = f"{engine.kind} differs from the CPU"
        expected = OnnxEngine(path, "cpu")(images)
        check_prediction(expected, engine(images), engine.card.merge_rules(), problem)
    return engine
