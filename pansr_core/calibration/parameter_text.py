"""Flat parameters as the text of a ROS parameter file."""

import math
from typing import Any

import yaml


def parameter_text(values: dict[str, Any], comments: list[str]) -> str:
    lines = ["# " + "".join(filter(str.isprintable, comment)) for comment in comments]
    lines += ["/**/pansr:", "  ros__parameters:"]
    cameras = [camera for camera in values.get("cameras", ()) if camera]
    own: dict[str, dict[str, Any]] = {camera: {} for camera in cameras}
    for name, value in values.items():
        camera, _, key = name.partition(".")
        if camera in own and key:
            own[camera][key] = value
        else:
            lines.append(f"    {_key(name)}: {_value(value)}")
    for camera, its_values in own.items():
        if its_values:
            lines.append(f"    {_key(camera)}:")
            lines += [f"      {key}: {_value(value)}" for key, value in its_values.items()]
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    return _dumped(name, None)


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_value(entry) for entry in value) + "]"
    # ROS reads more bare words as booleans and numbers than PyYAML does.
    return _dumped(value, '"' if isinstance(value, str) else None)


def _dumped(value: Any, style: str | None) -> str:
    text = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return text.removesuffix("...\n").strip()
