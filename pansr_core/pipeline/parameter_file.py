"""Reads the node's parameters from a ROS parameter file."""

from pathlib import Path
from typing import Any

from pansr_core.errors import PansrError
from pansr_core.support.settings import parse_yaml


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The values for a node named pansr, in any namespace, over those for every node."""
    sections = _sections(parse_yaml(path.read_bytes(), path), "")
    general = [values for name, values in sections.items() if name.endswith("*")]
    own = {name: values for name, values in sections.items() if name.rpartition("/")[2] == "pansr"}
    if len(own) > 1 or not (own or general):
        found = ", ".join(own or sections) or "nothing"
        raise PansrError(
            f"{path} must have ros__parameters for one node named pansr; it has them for {found}"
        )
    return {name: value for values in (*general, *own.values()) for name, value in values.items()}


def flattened(values: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Nested names are joined by dots, as ROS does it."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        flat |= flattened(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return flat


def _sections(tree: Any, name: str) -> dict[str, dict[str, Any]]:
    sections = {}
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(branch, dict):
            sections[name] = flattened(branch)
        else:
            sections |= _sections(branch, f"{name}/{str(key).strip('/')}")
    return sections
