"""The steps of `pansr label`: look at every frame, label the candidates, choose, and write."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pansr_core.errors import PansrError, without_figures
from pansr_core.inference.predictor import Predictor
from pansr_core.labelling.boxes import Boxes
from pansr_core.labelling.data_set import ChosenFrame, write_data_set
from pansr_core.labelling.inputs import InputFrame, Inputs
from pansr_core.labelling.model_labels import label_picture
from pansr_core.labelling.outlines import Outliner, with_outlines
from pansr_core.labelling.progress import tracked
from pansr_core.labelling.selection import Candidate, choose_candidates, choose_frames, file_stems
from pansr_core.labelling.workspace import Workspace
from pansr_core.support.background import read_ahead
from pansr_core.support.pictures import read_picture, write_picture
from pansr_core.support.progress import console

DEFAULT_COUNT = 200


def make_data_set(
    inputs: Inputs,
    predictor: Predictor,
    out: Path,
    count: int | None = None,
    boxes_path: Path | None = None,
    sam: str = "",
) -> str:
    """Returns what was done, in a sentence. `sam` names the model that outlines the boxes."""
    boxes = Boxes(boxes_path, predictor.card.classes) if boxes_path else None
    if not boxes:
        count = count or DEFAULT_COUNT
    request = {
        "inputs": _fingerprint(inputs.files()),
        "image": inputs.image_topic,
        "model": f"{predictor.card.summary()} at short side {predictor.short_side}",
        "count": count,
        "boxes": boxes.fingerprint() if boxes else None,
        "sam": sam if boxes else None,
    }
    workspace = Workspace(out, request)
    if workspace.is_finished:
        return f"{out} is already finished; its labels are left as they are"
    if workspace.is_staged:
        workspace.publish()
        return f"finished writing {out}"

    candidates = workspace.load_candidates()
    if boxes and not any(map(boxes.knows, inputs.files())):
        raise PansrError(f"{boxes.path} names none of the pictures; they must have the same stems")
    outliner = Outliner(sam, predictor.device) if boxes else None
    if not candidates:
        candidates = choose_candidates(_eligible_frames(inputs, boxes), count)
        workspace.save_candidates(candidates)
    _label_candidates(inputs, predictor, candidates, workspace)
    doubts = [workspace.load_labels(candidate, "model").doubt for candidate in candidates]
    chosen = choose_frames(candidates, doubts, count)
    stage = "model"
    classes = predictor.card.classes
    credit = f"model-labelled by {predictor.card.name}"
    if boxes and outliner:
        _outline_boxes(boxes, outliner, chosen, workspace)
        stage = "outlined"
        classes = boxes.classes
        credit += f", with boxes outlined by {sam}"

    frames = [
        ChosenFrame(
            stem,
            one.subset,
            workspace.picture_path(one),
            partial(workspace.load_labels, one, stage),
        )
        for stem, one in zip(file_stems(chosen), chosen, strict=True)
    ]
    staging = workspace.begin_staging()
    write_data_set(staging, frames, classes, credit)
    sources = {frame.stem: one.source for frame, one in zip(frames, chosen, strict=True)}
    workspace.end_staging(staging, {"labels": credit, "sources": sources})
    workspace.publish()
    sizes = Counter(candidate.subset for candidate in chosen)
    summary = f"{out} has {sizes['train']} train and {sizes['val']} val frames, {credit}"
    if count and len(chosen) < count:
        summary += "; there are no more that differ from these and do not neighbour val frames"
    return summary


def _fingerprint(files: list[Path]) -> str:
    content = [(str(file.resolve()), file.stat().st_size) for file in files]
    return hashlib.sha256(ascii(content).encode()).hexdigest()


def _eligible_frames(inputs: Inputs, boxes: Boxes | None) -> Iterator[tuple[int, InputFrame]]:
    """With their places in the stream."""
    losses: dict[str, list[str]] = {}
    frames = inputs.frames(lambda loss: losses.setdefault(without_figures(loss), []).append(loss))
    without_boxes = 0
    for number, frame in enumerate(tracked(read_ahead(frames), inputs.count(), "reading frames")):
        if boxes and not (frame.is_still and boxes.knows(frame.source)):
            without_boxes += 1
            continue
        if boxes:
            boxes.of(frame.source, frame.rgb.shape[1::-1])  # a mismatch shows before the long work
        yield number, frame
    for first, *others in losses.values():
        console.print(f"skipped {first}" + (f", and {len(others)} like it" if others else ""))
    if boxes and without_boxes:
        console.print(f"skipped {without_boxes} frame(s) that {boxes.path} does not name")


def _label_candidates(
    inputs: Inputs, predictor: Predictor, candidates: list[Candidate], workspace: Workspace
) -> None:
    waiting = {one.number: one for one in candidates if not workspace.has_labels(one, "model")}
    if len(waiting) < len(candidates):
        console.print(f"resuming: {len(candidates) - len(waiting)} frames are labelled already")
    stream = itertools.islice(enumerate(inputs.frames()), max(waiting, default=-1) + 1)
    frames = (pair for pair in stream if pair[0] in waiting)
    for number, frame in tracked(read_ahead(frames), len(waiting), "labelling candidates"):
        write_picture(workspace.picture_path(waiting[number]), frame.rgb)
        workspace.save_labels(waiting[number], "model", label_picture(predictor, frame.rgb))


def _outline_boxes(
    boxes: Boxes, outliner: Outliner, chosen: list[Candidate], workspace: Workspace
) -> None:
    waiting = [one for one in chosen if not workspace.has_labels(one, "outlined")]
    for candidate in tracked(waiting, len(waiting), "outlining boxes"):
        rgb = read_picture(workspace.picture_path(candidate))
        its_boxes = boxes.of(Path(candidate.source), rgb.shape[1::-1])
        masks = list(outliner(rgb, its_boxes))
        result = workspace.load_labels(candidate, "model")
        labels = with_outlines(result.labels, its_boxes, masks, boxes.classes)
        workspace.save_labels(candidate, "outlined", result._replace(labels=labels))
