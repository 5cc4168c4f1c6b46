"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pansr_core.structures.model_options import DEVICE_HELP, MODEL_HELP, PRECISION_HELP

if TYPE_CHECKING:
    from pansr_core.inference.predictor import Predictor

Model = Annotated[str, Option(help=MODEL_HELP)]
Device = Annotated[str, Option(help=DEVICE_HELP)]
ShortSide = Annotated[
    int | None, Option(help="The network input's short side; by default the model's own.")
]
Precision = Annotated[str, Option(help=PRECISION_HELP)]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace what pansr itself wrote there earlier.")
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one value; may be repeated."),
]
Compare = Annotated[Path | None, Option(help="An earlier run's --out, to show beside this one.")]
FailUnder = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="Exit with 1 if this figure is lower, as in PQ=50."),
]


def load_predictor(model: str, device: str, short_side: int | None, precision: str) -> "Predictor":
    """Loads the model that the options name, and says which it is."""
    from pansr_core.inference.predictor import Predictor
    from pansr_core.support.progress import console

    predictor = Predictor.load(model, device, short_side, precision)
    console.print(f"model {predictor.summary()}")
    return predictor
