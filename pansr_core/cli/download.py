from typing import Annotated

from typer import Argument


def download(
    model: Annotated[
        str, Argument(help="lars-r50, lars-swin-l or a Hugging Face id.")
    ] = "lars-r50",
) -> None:
    """Fetch and check a model, so that it starts without a network."""
    from pansr_core.checkpoints.locate import locate
    from pansr_core.checkpoints.store import load_checkpoint

    path = locate(model)
    print(f"{load_checkpoint(path).card.summary()} is ready in {path}")
