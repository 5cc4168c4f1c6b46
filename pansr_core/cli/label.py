import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Device, Model, Precision, ShortSide, load_predictor


def label(
    inputs: Annotated[list[Path], Argument(help="Bags, videos, pictures or folders of pictures.")],
    out: Annotated[Path, Option(help="The data set's folder. An unfinished one is resumed.")],
    model: Model = "auto",
    count: Annotated[
        int | None,
        Option(min=2, help="How many frames to choose; by default 200, or all that have boxes."),
    ] = None,
    boxes: Annotated[
        Path | None, Option(help="Your YOLO folder or COCO file of boxes, to be outlined by SAM 2.")
    ] = None,
    sam: Annotated[
        str, Option(help="The SAM 2 model for --boxes: a Hugging Face id or a folder.")
    ] = "facebook/sam2.1-hiera-tiny",
    image: Annotated[
        str | None, Option(help="The camera's topic, where a bag has several.")
    ] = None,
    device: Device = "auto",
    short_side: ShortSide = None,
    precision: Precision = "auto",
) -> None:
    """Make a model-labelled data set from your own footage, to correct and to train on."""
    from pansr_core.labelling.inputs import Inputs
    from pansr_core.labelling.labeller import make_data_set

    footage = Inputs(inputs, image)
    predictor = load_predictor(model, device, short_side, precision)
    print(make_data_set(footage, predictor, out, count, boxes, sam))
    print(f"look through {out / 'review.html'}, and then run:")
    print(f"  pansr train finetune_lite --data {shlex.quote(str(out))} --out RUN")
