from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import (
    Compare,
    Device,
    FailUnder,
    Overwrite,
    Precision,
    ShortSide,
    load_predictor,
)
from pansr_core.errors import PansrError
from pansr_core.support.allocator import reuse_freed_memory
from pansr_core.support.results import staged_results

_SUBMISSION = "submission.zip"


def evaluate(
    split: Annotated[
        Path, Argument(help="Such as LaRS/val, cityscapes/val or a COCO panoptic JSON.")
    ],
    out: Annotated[Path, Option(help="Gets summary.json, report.html and a model's labels.")],
    model: Annotated[str | None, Option(help="The model to score, named as for predict.")] = None,
    predictions: Annotated[
        Path | None, Option(help="Or a folder of panoptic or semantic PNGs.")
    ] = None,
    submission: Annotated[
        bool,
        Option("--submission", help="Pack submission.zip too; the split then needs no labels."),
    ] = False,
    compare: Compare = None,
    fail_under: FailUnder = None,
    device: Device = "auto",
    short_side: ShortSide = None,
    precision: Precision = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Score a model or its predictions by the official LaRS protocol."""
    from pansr_core.data.layouts import has_labels
    from pansr_core.data.predictions import LABEL_FOLDERS
    from pansr_core.data.split import Split, split_pictures
    from pansr_core.evaluation.prediction_files import PredictionFiles
    from pansr_core.evaluation.scores import check_libraries
    from pansr_core.evaluation.split_scoring import predict_pictures, score_split
    from pansr_core.report import results

    if (model is None) == (predictions is None):
        raise PansrError("give either --model or --predictions")
    limits = results.parse_limits(fail_under or [])
    earlier = results.read_summary(compare) if compare else None
    is_scored = has_labels(split) or not submission or bool(limits)
    labelled = Split(split, needs_pictures=model is not None) if is_scored else None
    pictures = {e.name: e.picture for e in labelled.entries} if labelled else split_pictures(split)
    names = list(results.FILES)
    if submission:
        names.append(_SUBMISSION)
    if model is not None:
        names += LABEL_FOLDERS
    inputs = [split, *pictures.values(), *filter(None, [predictions])]

    with staged_results(out, names, inputs, overwrite) as staging:
        source = f"predictions in {predictions}"
        if model is not None:
            predictor = load_predictor(model, device, short_side, precision)
            if labelled:
                labelled.check_classes(predictor.card.classes)
                check_libraries(labelled.classes)
            source = predictor.summary()
            predict_pictures(predictor, pictures, staging, labelled)
        files = PredictionFiles(predictions or staging, list(pictures))
        if submission:
            files.pack(staging / _SUBMISSION)
        if labelled:
            reuse_freed_memory()
            evaluator = score_split(labelled, files)
            summary = {"input": str(split), "model": source, **evaluator.summary()}
            results.write_results(staging, summary, earlier, evaluator.worst_frames())
    if submission:
        print(f"packed {len(pictures)} predictions in {out / _SUBMISSION}")
    if labelled:
        print(f"{results.headline(summary)}\nthe report is {out / 'report.html'}")
        results.check_limits(summary, limits)
