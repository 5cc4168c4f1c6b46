"""Options that several commands share."""

from typing import Annotated

from typer import Option

Model = Annotated[
    str,
    Option(
        help="auto, lite, lars-r50, lars-swin-l, a Hugging Face id, a file or a folder. "
        "auto is lars-r50 on a GPU and lite otherwise."
    ),
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
ShortSide = Annotated[
    int | None, Option(help="The network input's short side; by default the model's own.")
]
Precision = Annotated[str, Option(help="auto (half precision on a GPU), float16 or float32.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in --out.")]
