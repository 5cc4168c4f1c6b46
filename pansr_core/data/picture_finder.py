"""Finds an export's pictures, whose listed paths are often those of another machine."""

import itertools
import operator
import os
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from pansr_core.data.entry import without_upload_prefix
from pansr_core.errors import PansrError
from pansr_core.support.pictures import picture_suffixes

_SUBSETS = {
    "train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val",
    "test": "test",
}  # fmt: skip


def subset_of(text: str) -> str:
    """`train`, `val`, `test` or nothing, from a name such as instances_Validation."""
    words = re.findall(r"[a-z]+", text.casefold())
    return next((_SUBSETS[word] for word in reversed(words) if word in _SUBSETS), "")


def listed_path(text: str) -> PurePosixPath:
    """From a path of Windows or Linux, or one of Label Studio's addresses."""
    if "?d=" in text:
        text = unquote(text.partition("?d=")[2])
    elif "://" in text:
        text = unquote(text.partition("?")[0])
    return PurePosixPath(text.replace("\\", "/"))


def shared_ending(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """How many of their last parts two paths have in common."""
    are_equal = map(operator.eq, reversed(first), reversed(second))
    return len(list(itertools.takewhile(bool, are_equal)))


class PictureFinder:
    """Looks under `root`, and then in the data set that `pansr label` wrote around it."""

    def __init__(self, root: Path, subset: str = "") -> None:
        self._root = root
        self._subset = subset

    def find(self, listed: PurePosixPath) -> Path:
        """A path that does not exist, if the picture is nowhere."""
        for folder in (self._root / "images" / self._subset, self._root / self._subset, self._root):
            if not listed.is_absolute() and (folder / listed).is_file():
                return folder / listed
        stems = (listed.stem, without_upload_prefix(listed.stem))
        found = [path for stem in stems for path in self._inside.get(stem, [])]
        found = found or [path for stem in stems for path in self._around.get(stem, [])]
        if not found:
            return self._root / listed
        ranked = sorted(set(found), key=lambda path: self._rank(path, listed), reverse=True)
        if len(ranked) > 1 and self._rank(ranked[0], listed) == self._rank(ranked[1], listed):
            raise PansrError(f"{listed} may be {ranked[0]} or {ranked[1]}: move one away")
        return ranked[0]

    def _rank(self, path: Path, listed: PurePosixPath) -> tuple[int, ...]:
        """A copy in another subset or among the masks is not the picture that was labelled."""
        folders = os.path.relpath(path.parent, self._root)
        is_elsewhere = bool(self._subset) and subset_of(folders) not in ("", self._subset)
        return (
            not is_elsewhere,
            shared_ending(path.parts, listed.parts),
            subset_of(folders) == self._subset,
            "images" in Path(folders).parts,
        )

    @cached_property
    def _inside(self) -> dict[str, list[Path]]:
        return _pictures_by_stem([self._root])

    @cached_property
    def _around(self) -> dict[str, list[Path]]:
        parent = self._root.resolve().parent
        return _pictures_by_stem([parent / "train" / "images", parent / "val" / "images"])


def files_under(root: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth and through links, without hidden ones."""
    found = []
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real_path = os.path.realpath(folder)
        if real_path in visited:
            subfolders.clear()
            continue
        visited.add(real_path)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if Path(name).suffix.lower() in suffixes and not name.startswith("."):
                found.append(Path(folder, name))
    return found


def _pictures_by_stem(folders: list[Path]) -> dict[str, list[Path]]:
    pictures = defaultdict(list)
    for folder in folders:
        for path in files_under(folder, picture_suffixes()):
            if "mask" not in path.parent.name.casefold() or path.parent == folder:
                pictures[path.stem].append(path)
    return pictures
