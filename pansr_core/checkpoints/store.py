"""Our checkpoint, one safetensors file that describes itself, and the reader of every kind."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.published import has_published_layout, load_published
from pansr_core.checkpoints.tensors import fill_network
from pansr_core.checkpoints.torch_archive import Unloaded, read_torch_archive
from pansr_core.errors import PansrError
from pansr_core.support.files import atomic

FORMAT_VERSION = 1


def card_metadata(card: ModelCard) -> dict[str, str]:
    return {"pansr_format": str(FORMAT_VERSION), "pansr_card": card.model_dump_json()}


def card_from_metadata(metadata: dict[str, str], path: Path) -> ModelCard:
    if "pansr_format" not in metadata:
        raise PansrError(f"{path} is neither a pansr checkpoint nor one of the PanSR authors'")
    if metadata["pansr_format"] != str(FORMAT_VERSION):
        version = metadata["pansr_format"]
        raise PansrError(f"{path} has format version {version}: upgrade pansr_ros to read it")
    try:
        return ModelCard.parse(json.loads(metadata.get("pansr_card", "")), path)
    except json.JSONDecodeError:
        raise PansrError(f"{path} has a damaged description: copy the file again") from None


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    write_safetensors(checkpoint.network.state_dict(), card_metadata(checkpoint.card), path)


def read_card(path: Path) -> ModelCard:
    _, metadata = read_safetensors(path)
    return card_from_metadata(metadata, path)


def load_checkpoint(path: Path) -> Checkpoint:
    """Reads ours or the authors', on the CPU. Nothing in the file is executed."""
    metadata: dict[str, str] = {}
    if path.suffix == ".pth":
        tensors = _read_pth(path)
    else:
        tensors, metadata = read_safetensors(path)
    if has_published_layout(tensors):
        return load_published(tensors, path)
    card = card_from_metadata(metadata, path)
    return Checkpoint(card, fill_network(card, tensors, path))


def write_safetensors(tensors: dict[str, Tensor], metadata: dict[str, str], path: Path) -> None:
    """Atomically. The tensors may be on any device, in any layout, and may share memory."""
    separate = {}
    addresses = set()
    for name, tensor in tensors.items():
        tensor = tensor.cpu().contiguous()
        address = tensor.untyped_storage().data_ptr()
        separate[name] = tensor.clone() if address in addresses else tensor
        addresses.add(address)
    with atomic(path) as partial:
        partial.write_bytes(save(separate, metadata))


def read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors, which may map the file's memory, and the metadata."""
    try:
        with safe_open(path, framework="pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise PansrError(
            f"{path} is cut short or is not a safetensors file ({error}): fetch it again"
        ) from None


def _read_pth(path: Path) -> dict[str, Tensor]:
    content = read_torch_archive(path)
    model = content.get("model") if isinstance(content, dict) else None
    if isinstance(model, Unloaded):
        raise PansrError(
            f"{path} holds more than tensors, and loading it could run code: "
            "use the model.safetensors of the same model"
        )
    if not isinstance(model, dict) or not all(
        isinstance(name, str) and torch.is_tensor(tensor) for name, tensor in model.items()
    ):
        raise PansrError(f"{path} has no tensors under 'model', as the PanSR authors' files do")
    return model
