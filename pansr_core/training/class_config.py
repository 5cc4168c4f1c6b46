"""A recipe's `classes` section: what to make of a data set's classes."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pansr_core.support.settings import Settings


def _as_names(value: Any) -> Any:
    """`sea`, `sea,river` and `[sea, river]` will all do."""
    names = value.split(",") if isinstance(value, str) else value
    return [str(name).strip() for name in names] if isinstance(names, list | tuple) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class Classes(Settings):
    water: Names = ()  # the data set's names for it
    # Classes that get one name are merged, and the name `void` drops one.
    rename: dict[str, str] = Field(default_factory=dict)
    things: Names = ()  # reported one by one, as obstacles
    stuff: Names = ()
    keep: bool = True  # the classes of the model to start from that the data set lacks
