import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pansr_core.cli.options import Device, Model, Overwrite, Precision, ShortSide, load_predictor
from pansr_core.errors import BadImageError, PansrError
from pansr_core.support.results import staged_results

if TYPE_CHECKING:
    from pansr_core.inference.predictor import Predictor


def predict(
    inputs: Annotated[list[Path], Argument(help="Pictures, folders of them, or videos.")],
    out: Annotated[Path, Option(help="Gets panoptic/, overlays/, detections/ and summary.json.")],
    model: Model = "auto",
    device: Device = "auto",
    short_side: ShortSide = None,
    precision: Precision = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Label pictures and videos."""
    from pansr_core.data.footage import find_footage
    from pansr_core.data.predictions import FOLDERS

    files = find_footage(inputs)
    with staged_results(out, (*FOLDERS, "summary.json"), files, overwrite) as staging:
        predictor = load_predictor(model, device, short_side, precision)
        outcome = _predict_files(predictor, files, staging)
    print(f"{outcome}; results are in {out}")


def _predict_files(predictor: "Predictor", files: list[Path], out: Path) -> str:
    from pansr_core.data.footage import count_frames, read_footage
    from pansr_core.data.predictions import write_prediction
    from pansr_core.support.background import read_ahead, write_behind
    from pansr_core.support.progress import console, progress_bar

    processed = 0
    obstacles = 0
    rejected = []
    started_s = time.monotonic()
    with write_behind() as write, progress_bar() as progress:
        for frame in progress.track(read_ahead(read_footage(files)), count_frames(files)):
            if isinstance(frame, BadImageError):
                rejected.append(str(frame))
                console.print(f"skipped {frame}")
                continue
            segmentation = predictor(frame.rgb)
            write(write_prediction, out, frame, segmentation)
            processed += 1
            obstacles += len(segmentation.obstacles)
    if not processed:
        raise PansrError("no frame could be read")

    summary = {
        "model": predictor.card.name,
        "frames_processed": processed,
        "frames_rejected": len(rejected),
        "rejected": rejected,
    }
    (out / "summary.json").write_text(json.dumps(summary, indent=2))
    took_s = time.monotonic() - started_s
    return (
        f"{processed} frame(s) with {obstacles} obstacle(s) in {took_s:.1f} s, "
        f"{len(rejected)} rejected"
    )
