"""Our checkpoint, one safetensors file that describes itself, and the reader of every kind."""

import json
import pickle
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pansr_core.checkpoints.card import Checkpoint, ModelCard
from pansr_core.checkpoints.published import check_md5, is_published, load_published
from pansr_core.checkpoints.tensors import fill_network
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
    state = checkpoint.network.state_dict()
    tensors = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, card_metadata(checkpoint.card)))


def read_card(path: Path) -> ModelCard:
    return card_from_metadata(_read_safe(path)[1], path)


def load_checkpoint(path: Path) -> Checkpoint:
    """Reads ours or the authors', on the CPU. Nothing in the file is executed."""
    is_original = path.suffix != ".pth" or check_md5(path)
    tensors, metadata = (_read_pickle(path), {}) if path.suffix == ".pth" else _read_safe(path)
    if is_published(tensors):
        return load_published(tensors, path, is_original)
    card = card_from_metadata(metadata, path)
    return Checkpoint(card, fill_network(card, tensors, path))


def _read_safe(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, framework="pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise PansrError(
            f"{path} is cut short or is not a safetensors file ({error}): fetch it again"
        ) from None


def _read_pickle(path: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise PansrError(
            f"{path} holds more than tensors, and loading it could run code: "
            "use the model.safetensors of the same model"
        ) from None
    except Exception as error:  # damaged pickles fail in many ways
        raise PansrError(
            f"{path} is cut short or is not a checkpoint ({type(error).__name__}): fetch it again"
        ) from None
    tensors = content.get("model") if isinstance(content, dict) else None
    if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
        raise PansrError(f"{path} has no tensors under 'model', as the PanSR authors' files do")
    return tensors
