"""Writes a model as one ONNX file that describes itself, for pictures of any size."""

import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from pansr_core.checkpoints.card import Checkpoint
from pansr_core.checkpoints.store import card_metadata
from pansr_core.errors import require
from pansr_core.inference.engines import PlainEngine
from pansr_core.inference.onnx_engine import OnnxEngine
from pansr_core.inference.self_check import check_prediction, probe_images
from pansr_core.model.contract import Network
from pansr_core.model.inputs import SIZE_MULTIPLE
from pansr_core.structures.model_options import SHORT_SIDE_RANGE
from pansr_core.support.files import atomic

OPSET = 18  # TensorRT miscomputes GridSample from opset 20 on
_TRACED_SIZE = (416, 608)
_CHECKED_SIZES = ((256, 352), (480, 224))


class _NamedOutputs(nn.Module):
    """The fields of the prediction that the architecture has."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        fields = self.network(images)._asdict()
        return {name: field for name, field in fields.items() if field is not None}


@torch.no_grad()
def export_onnx(checkpoint: Checkpoint, path: Path) -> None:
    """Leaves no file unless ONNX Runtime agrees with torch at sizes that were not traced."""
    for module in ("onnxscript", "onnxruntime"):
        require(module, "exporting")
    card, network = checkpoint
    cpu = torch.device("cpu")
    exportable = _NamedOutputs(network).eval()
    images = probe_images(cpu, _TRACED_SIZE).contiguous()
    most = 2 * SHORT_SIDE_RANGE[1] // SIZE_MULTIPLE
    sides = {
        axis: SIZE_MULTIPLE * torch.export.Dim(name, min=4, max=most)
        for axis, name in ((2, "rows"), (3, "columns"))
    }
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)  # their notes are for their developers
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            exportable,
            (images,),
            input_names=["images"],
            output_names=list(exportable(images)),
            dynamic_shapes=(sides,),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(card_metadata(card))

    with atomic(path) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())
        exported = OnnxEngine(partial, "cpu")
        for size in _CHECKED_SIZES:
            images = probe_images(cpu, size)
            expected = PlainEngine(network)(images)
            check_prediction(
                expected, exported(images), card.merge_rules(), "the export differs from torch"
            )
