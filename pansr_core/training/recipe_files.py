"""From a recipe's file, its bases, the model it starts from and --set to one Recipe."""

from pathlib import Path
from typing import Any

from pansr_core.checkpoints.locate import locate
from pansr_core.checkpoints.store import load_checkpoint
from pansr_core.errors import PansrError
from pansr_core.model.architectures import DEFAULT_NETWORK
from pansr_core.support.resources import resource
from pansr_core.support.settings import apply_overrides, parse_yaml
from pansr_core.training.recipe import Recipe

_FROM_THE_START = {"network", "short_side", "min_confidence", "nms_iou"}


def load_recipe(path: Path, overrides: list[str], start_from: str | None = None) -> Recipe:
    """`path` may be a bundled recipe's name. `overrides` are like `steps=100`."""
    values = _read_with_bases(_find(path), ())
    apply_overrides(values, overrides)
    start_from = start_from or values.get("start_from")
    if start_from:
        card = load_checkpoint(locate(str(start_from))).card
        values = _merged(card.model_dump(include=_FROM_THE_START), values)
        values["start_from"] = start_from
    return Recipe.parse(values, path)


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    bundled = {file.stem: file for file in sorted(resource("config/train").rglob("*.yaml"))}
    file = bundled.get(path.stem)
    pattern = str(path).removeprefix("config/train/")
    if not file or not file.with_suffix(path.suffix).match(pattern):
        raise PansrError(f"no recipe {path}; the bundled ones are {', '.join(bundled)}")
    return file


def _read_with_bases(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    values = parse_yaml(path.read_bytes(), path)
    if not isinstance(values, dict):
        raise PansrError(f"{path} is not a recipe: expected 'name: value' lines")
    if path.resolve() in children:
        raise PansrError(f"{path} is its own base")
    if "base" not in values:
        return values
    base = Path(str(values.pop("base")))
    base = path.parent / base if (path.parent / base).is_file() else _find(base)
    return _merged(_read_with_bases(base, (*children, path.resolve())), values)


def _merged(base: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Sections are merged, but another architecture inherits neither network nor losses."""
    base_architecture = _architecture(base) or DEFAULT_NETWORK.architecture
    if _architecture(values) not in (None, base_architecture):
        base = {name: value for name, value in base.items() if name not in ("network", "losses")}
    sections = {
        name: _merged(base[name], value)
        for name, value in values.items()
        if isinstance(value, dict) and isinstance(base.get(name), dict)
    }
    return base | values | sections


def _architecture(values: dict[str, Any]) -> str | None:
    network = values.get("network")
    return network.get("architecture") if isinstance(network, dict) else None
