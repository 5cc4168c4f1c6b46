"""The base of every configuration that is read from a file."""

import difflib
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pansr_core.errors import PansrError

SettingsT = TypeVar("SettingsT", bound="Settings")


def unknown_name(name: str, known: list[str]) -> str:
    """Describes a mistyped name, with the nearest right one."""
    (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
    return f"unknown name '{name}'; did you mean '{nearest}'?"


class Settings(BaseModel):
    """Immutable, typed and checked."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(unknown_name(str(name), list(cls.model_fields)))
        return values

    @classmethod
    def parse(cls: type[SettingsT], values: Any, source: object) -> SettingsT:
        """Checks `values`; an error names `source` and each wrong entry on one line."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            text = "; ".join(map(_describe, error.errors()))
            raise PansrError(f"{source}: {text}") from None


def _describe(problem: Any) -> str:
    message = problem["msg"].replace("Value error, ", "")
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {message}" if place else message


def parse_yaml(text: str | bytes, source: object) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PansrError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def apply_overrides(values: dict[str, Any], overrides: list[str]) -> None:
    """Each is like `steps=100` or `section.name=value`."""
    for override in overrides:
        key, equals, text = override.partition("=")
        *parents, last = key.split(".")
        section: Any = values
        for parent in parents:
            section = section.setdefault(parent, {}) if isinstance(section, dict) else None
        if not equals or not isinstance(section, dict):
            raise PansrError(f"--set {override}: expected key=value, with a key that exists")
        section[last] = parse_yaml(text, f"--set {override}")
