import json
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Device, Model, Overwrite, Precision, ShortSide, load_predictor
from pansr_core.errors import BadImageError, PansrError
from pansr_core.support.files import claim_folder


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
    from pansr_core.data.footage import count_frames, find_footage, read_footage
    from pansr_core.data.predictions import FOLDERS, write_prediction
    from pansr_core.support.background import read_ahead, write_behind
    from pansr_core.support.progress import console, progress_bar

    files = find_footage(inputs)
    claim_folder(out, (*FOLDERS, "summary.json"), overwrite)
    predictor = load_predictor(model, device, short_side, precision)
    processed = 0
    obstacles = 0
    rejected = []
    started = time.monotonic()
    with write_behind() as write, progress_bar() as progress:
        for still in progress.track(read_ahead(read_footage(files)), count_frames(files)):
            if isinstance(still, BadImageError):
                rejected.append(str(still))
                console.print(f"skipped {still}")
                continue
            segmentation = predictor(still.rgb)
            write(write_prediction, out, still, segmentation)
            processed = processed + 1
            obstacles = obstacles + len(segmentation.obstacles)
    if not processed:
        raise PansrError("no frame could be read")

    summary = {
        "frames_processed": processed,
        "frames_rejected": len(rejected),
        "rejected": rejected,
    }
    (out / "summary.json").write_text(
        json.dumps({"model": predictor.card.name, **summary}, indent=2)
    )
    print(
        f"{processed} frame(s) with {obstacles} obstacle(s) in {time.monotonic() - started:.1f} s, "
        f"{len(rejected)} rejected; results are in {out}"
    )
