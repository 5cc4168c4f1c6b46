from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Device, Overrides
from pansr_core.support.allocator import reuse_freed_memory


def train(
    recipe: Annotated[
        Path, Argument(help="A recipe's file, or a bundled one's name, such as lite.")
    ],
    data: Annotated[
        list[Path],
        Option(help="A LaRS, COCO, YOLO, Label Studio or Cityscapes data set. May be repeated."),
    ],
    out: Annotated[Path, Option(help="The run's folder. A run that is there is resumed.")],
    start_from: Annotated[
        str | None, Option("--from", help="A model to fine-tune, named as for predict.")
    ] = None,
    overrides: Overrides = None,
    device: Device = "auto",
) -> None:
    """Train or fine-tune a model. For several GPUs: torchrun [options] -m pansr_core train ..."""
    from pansr_core.training.distributed import distributed_context
    from pansr_core.training.recipe_files import load_recipe
    from pansr_core.training.trainer import Trainer

    chosen = load_recipe(recipe, overrides or [], start_from)
    reuse_freed_memory()
    with distributed_context(device) as context:
        Trainer(chosen, data, out, context).run()
    if context.is_leader:
        print(f"use it with --model {out}")
