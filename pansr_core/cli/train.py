from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pansr_core.cli.options import Device, Overrides


def train(
    recipe: Annotated[
        Path, Argument(help="A recipe's file, or a bundled one's name, such as lite.")
    ],
    data: Annotated[
        list[Path],
        Option(
            help="A folder with train/ and val/ in the LaRS layout. Repeat it to add train/ sets."
        ),
    ],
    out: Annotated[Path, Option(help="The run's folder. A run that is there is resumed.")],
    overrides: Overrides = None,
    device: Device = "auto",
) -> None:
    """Train a model."""
    from pansr_core.inference.devices import choose_device
    from pansr_core.training import trainer
    from pansr_core.training.recipe import load_recipe

    trainer.train(load_recipe(recipe, overrides or []), data, out, choose_device(device))
    print(f"use it with --model {out}")
