"""The folder of a data set in the making. No file outside its hidden part is ever replaced."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from pansr_core.errors import PansrError
from pansr_core.labelling.model_labels import ModelLabels
from pansr_core.labelling.selection import Candidate
from pansr_core.structures.labels import Labels, Segment
from pansr_core.support.files import atomic

FORMAT_VERSION = 1
RECORD = "labelling.json"
# In the order in which they appear; the record says that all are there.
RESULTS = ("train", "val", "review", "review.html", "cvat.zip", "label_studio", RECORD)


class Workspace:
    """`request` is whatever decides the result. Only the same one resumes."""

    def __init__(self, out: Path, request: dict[str, Any]) -> None:
        self._out = out
        self._request = request
        self._work = out / ".pansr-labelling"
        self._plan = self._work / "plan.json"
        self._ready = self._work / "ready"
        self.is_finished = (out / RECORD).is_file()
        if self.is_finished:
            self._read_own(out / RECORD)
        elif not self._ready.is_dir():
            self._refuse_present(RESULTS)
        else:
            self._read_own(self._plan)

    def load_candidates(self) -> list[Candidate] | None:
        if not self._plan.is_file():
            return None
        stored = [Candidate(*fields) for fields in self._read_own(self._plan)["candidates"]]
        return [one._replace(thumbnail=np.array(one.thumbnail, np.float32)) for one in stored]

    def save_candidates(self, candidates: list[Candidate]) -> None:
        self._work.mkdir(parents=True, exist_ok=True)
        rows = [(*one[:5], one.thumbnail.tolist(), one.subset) for one in candidates]
        with atomic(self._plan) as partial:
            partial.write_text(json.dumps(self._header() | {"candidates": rows}))

    def picture_path(self, candidate: Candidate) -> Path:
        return self._work / f"{candidate.number}.jpg"

    def has_labels(self, candidate: Candidate, stage: str) -> bool:
        return self._labels_path(candidate, stage).is_file()

    def save_labels(self, candidate: Candidate, stage: str, result: ModelLabels) -> None:
        segments = np.array([(one.id, one.category_id) for one in result.labels.segments], int)
        with atomic(self._labels_path(candidate, stage)) as partial, partial.open("wb") as file:
            np.savez_compressed(
                file, indices=result.labels.indices, segments=segments, doubt=result.doubt
            )

    def load_labels(self, candidate: Candidate, stage: str) -> ModelLabels:
        with np.load(self._labels_path(candidate, stage)) as stored:
            segments = tuple(Segment(id, class_id) for id, class_id in stored["segments"].tolist())
            return ModelLabels(Labels(stored["indices"], segments), float(stored["doubt"]))

    @property
    def is_staged(self) -> bool:
        return self._ready.is_dir()

    def begin_staging(self) -> Path:
        """An empty folder in which to write the results."""
        staging = self._work / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        return staging

    def end_staging(self, staging: Path, record: dict[str, Any]) -> None:
        (staging / RECORD).write_text(json.dumps(self._header() | record, indent=1))
        staging.rename(self._ready)

    def publish(self) -> None:
        """Moves the results into place, or those that an interruption left behind."""
        waiting = tuple(name for name in RESULTS if (self._ready / name).exists())
        self._refuse_present(waiting)
        for name in waiting:
            (self._ready / name).rename(self._out / name)
        shutil.rmtree(self._work)

    def _labels_path(self, candidate: Candidate, stage: str) -> Path:
        return self._work / f"{candidate.number}-{stage}.npz"

    def _header(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, "request": self._request}

    def _refuse_present(self, names: tuple[str, ...]) -> None:
        if present := [name for name in names if os.path.lexists(self._out / name)]:
            raise PansrError(
                f"{self._out} already holds {', '.join(present)}, and labels are never replaced: "
                "choose another --out"
            )

    def _read_own(self, path: Path) -> dict[str, Any]:
        try:
            content = json.loads(path.read_bytes())
            version = content["format"]
            changed = [k for k, value in self._request.items() if content["request"][k] != value]
        except (ValueError, KeyError, TypeError):
            raise PansrError(f"{path} is not as pansr wrote it: choose another --out") from None
        if version != FORMAT_VERSION:
            raise PansrError(f"{path} has format version {version}: upgrade pansr_ros")
        if changed:
            raise PansrError(
                f"{self._out} holds a data set that differs in {', '.join(changed)}, and labels "
                "are never replaced: choose another --out. pansr train takes several --data"
            )
        return content
