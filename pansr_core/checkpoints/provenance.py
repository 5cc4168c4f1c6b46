"""Whether a file is verifiably one that the PanSR authors published."""

import hashlib
from pathlib import Path

from pansr_core.errors import PansrError

REPOSITORIES = {
    "lars-r50": "lojzezust/pansr-lars-resnet50",
    "lars-swin-l": "lojzezust/pansr-lars-swinl",
}
_PTH_MODELS = {"pansr_lars_resnet50.pth": "lars-r50", "pansr_lars_swin_l.pth": "lars-swin-l"}
# As the authors' README gives them. They give no checksum for the files on the Hub.
_MD5 = {
    "lars-r50": "c2554a5803c217c453bad78205ea4a3f",
    "lars-swin-l": "e3948f8084d1bc33a180dce7a4122bf7",
}


def published_model_in(path: Path) -> str | None:
    """`lars-r50`, `lars-swin-l`, or None for any file that cannot be shown to be theirs."""
    return _by_md5(path) if path.suffix == ".pth" else _by_download(path)


def _by_md5(path: Path) -> str | None:
    """A .pth that only has the name of theirs is refused."""
    md5 = _digest(path, "md5")
    claimed = _PTH_MODELS.get(path.name)
    if claimed and _MD5[claimed] != md5:
        raise PansrError(
            f"{path} has MD5 {md5}, not the authors' {_MD5[claimed]}: "
            "fetch it again or, if you trained it yourself, rename it"
        )
    return next((model for model in _MD5 if _MD5[model] == md5), None)


def _by_download(path: Path) -> str | None:
    """Theirs if the Hub's client fetched it from their repository, and it is unchanged since.

    The client links <repository>/snapshots/<commit>/<file> to a file that it names by the SHA-256
    that the Hub gave.
    """
    if not path.is_symlink():
        return None
    for model, repository in REPOSITORIES.items():
        folder = "models--" + repository.replace("/", "--")
        if path.absolute().match(f"{folder}/snapshots/*/*"):
            return model if _digest(path, "sha256") == path.readlink().name else None
    return None


def _digest(path: Path, algorithm: str) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
