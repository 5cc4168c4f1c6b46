"""The one rule for writing results.

--overwrite replaces only what pansr itself wrote there, never an input, and only once the new
result is whole. A hidden file beside the results holds their checksums.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pansr_core.errors import PansrError
from pansr_core.support.files import atomic, checksum

MANIFEST = ".pansr-results.json"


@contextmanager
def staged_results(
    out: Path, names: Sequence[str], inputs: Iterable[Path], overwrite: bool
) -> Iterator[Path]:
    """Yields an empty folder in which to write the files and folders `names`.

    They then move into the folder `out`. After an error or Ctrl-C, what has been written moves
    there too, unless it would replace earlier results.
    """
    refuse_inputs(out, names, inputs)
    _check_replaceable(out, names, overwrite)
    out.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".pansr-partial-", dir=out))
    try:
        yield staging
    except BaseException:
        if not _present(out, names):
            _move_in(staging, out, names)
        shutil.rmtree(staging)
        raise
    try:
        _check_replaceable(out, names, overwrite)  # a run can take hours
    except PansrError as error:
        raise PansrError(f"{error}. The new results are in {staging}") from None
    _move_in(staging, out, names)
    shutil.rmtree(staging)


def _present(folder: Path, names: Sequence[str]) -> list[str]:
    return [name for name in names if os.path.lexists(folder / name)]


def _files(folder: Path, names: Sequence[str]) -> Iterator[str]:
    """Relative to `folder`. A link counts as a file, and is not followed."""
    for name in _present(folder, names):
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            yield from _files(folder, [f"{name}/{entry.name}" for entry in path.iterdir()])
        else:
            yield name


def refuse_inputs(out: Path, names: Sequence[str], inputs: Iterable[Path]) -> None:
    targets = {(out / name).resolve() for name in _present(out, names)}
    for path in inputs if targets else ():
        resolved = path.resolve()
        if replaced := targets & {resolved, *resolved.parents}:
            raise PansrError(f"{replaced.pop()} would replace the input {path}: write elsewhere")


def _check_replaceable(out: Path, names: Sequence[str], overwrite: bool) -> None:
    written = _read_manifest(out)
    files = list(_files(out, names))
    for name in files:
        path = out / name
        if name not in written or path.is_symlink() or checksum(path) != written[name]:
            raise PansrError(
                f"{path} is in the way, and pansr did not write it or it has been changed: "
                "move it away, or write elsewhere"
            )
    if files and not overwrite:
        present = ", ".join(_present(out, names))
        raise PansrError(f"{out} already holds {present}: write elsewhere, or add --overwrite")


def _read_manifest(out: Path) -> dict[str, str]:
    """Empty if it is missing or damaged, so that nothing is replaced."""
    try:
        return dict(json.loads((out / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _move_in(staging: Path, out: Path, names: Sequence[str]) -> None:
    new = {name: checksum(staging / name) for name in _files(staging, names)}
    earlier = Path(tempfile.mkdtemp(dir=staging))
    for name in _present(out, names):
        (out / name).rename(earlier / name)
    for name in _present(staging, names):
        (staging / name).rename(out / name)
    written = _read_manifest(out)
    others = {name: written[name] for name in written if name.partition("/")[0] not in names}
    if new or written:
        with atomic(out / MANIFEST) as partial:
            partial.write_text(json.dumps(others | new))
