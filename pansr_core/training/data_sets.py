"""Opens the splits that a run trains and validates on."""

from pathlib import Path

from pansr_core.data.layouts import find_split
from pansr_core.data.split import Split
from pansr_core.errors import PansrError


def open_splits(roots: list[Path]) -> list[Split]:
    """The training splits and then the validation split, or one error with all their problems."""
    for root in roots:
        if not root.exists():
            raise PansrError(f"{root} does not exist")
    paths = [find_split(root, "train") for root in roots]
    paths.append(find_split(roots[0], "val"))
    splits = []
    problems = []
    for path in paths:
        try:
            splits.append(Split(path))
        except PansrError as error:
            problems.append(str(error))
    if problems:
        raise PansrError("\n".join(dict.fromkeys(problems)))
    return splits
