"""From a model's name to a file on this machine."""

import re
from pathlib import Path

from pansr_core.checkpoints.provenance import REPOSITORIES
from pansr_core.errors import PansrError

LITE = Path(__file__).with_name("lite.safetensors")
WEIGHTS_NAME = "model.safetensors"


def locate(model: str | Path) -> Path:
    """`lite`, `lars-r50`, `lars-swin-l`, a file, a folder or a Hugging Face repository."""
    if model == "lite":
        return LITE
    if model in REPOSITORIES:
        return _from_hub(REPOSITORIES[str(model)])
    path = Path(model).expanduser()
    if path.is_dir():
        if not (path / WEIGHTS_NAME).is_file():
            raise PansrError(f"{path} has no {WEIGHTS_NAME}: name the model's file itself")
        return path / WEIGHTS_NAME
    if path.is_file():
        return path
    is_file_name = path.suffix in (".safetensors", ".pth", ".onnx")
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not is_file_name:
        return _from_hub(model)
    raise PansrError(
        f"no model '{model}': use auto, lite, {', '.join(REPOSITORIES)}, a Hugging Face id "
        "(owner/name), or the path of an existing file or folder"
    )


def _from_hub(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # The cache first: a boat at sea must not wait for the network.
        cached = try_to_load_from_cache(repository, WEIGHTS_NAME)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repository, WEIGHTS_NAME))
    except Exception as error:  # the Hub client passes on the errors of several HTTP libraries
        raise PansrError(
            f"could not download {repository} ({type(error).__name__}). Check the name, or fetch "
            f"https://huggingface.co/{repository}/resolve/main/{WEIGHTS_NAME} on another machine, "
            "copy it here and give its path as the model"
        ) from None
