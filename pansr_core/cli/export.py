from pathlib import Path
from typing import Annotated

from typer import Option

from pansr_core.cli.options import Overwrite, ShortSide
from pansr_core.errors import PansrError
from pansr_core.support.results import staged_results


def export(
    model: Annotated[str, Option(help="lite, lars-r50, lars-swin-l, a Hugging Face id or a path.")],
    out: Annotated[Path, Option(help="The .onnx file to write.")],
    short_side: ShortSide = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model as one ONNX file, checked against torch."""
    from pansr_core.checkpoints.card import Checkpoint, ModelCard
    from pansr_core.checkpoints.locate import locate
    from pansr_core.checkpoints.store import load_checkpoint
    from pansr_core.inference.export import export_onnx
    from pansr_core.support.progress import console

    if out.suffix != ".onnx":
        raise PansrError(f"--out {out}: the name must end in .onnx")
    source = locate(model)
    with staged_results(out.parent, [out.name], [source], overwrite) as staging:
        card, network = load_checkpoint(source)
        if short_side is not None:
            card = ModelCard.parse(card.model_dump() | {"short_side": short_side}, "--short-side")
        console.print(f"exporting {card.name}, which takes from half a minute to several")
        export_onnx(Checkpoint(card, network), staging / out.name)
    print(f"wrote {out}, which agrees with torch; use it with --model {out}")
